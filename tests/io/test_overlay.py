import numpy as np
import pytest

from vos.io.overlay import draw_overlay
from vos.vision.regions import measure_regions


@pytest.mark.parametrize("object_id", [1, 255, 256, 65535])
def test_only_objects_are_tinted(object_id):
    frame, mask = np.full((60, 80, 3), 90, np.uint8), np.zeros((60, 80), np.int64)
    mask[20:50, 30:70] = object_id
    picture = draw_overlay(frame, mask)
    assert np.array_equal((picture != frame).any(axis=2), mask > 0)
    assert picture[20, 30].max() == 255 > picture[35, 50].max()
    assert (frame == 90).all()
    assert (draw_overlay(frame, mask, ids=True) != picture)[25:45, 35:65].any()
    assert (draw_overlay(frame, mask * 0, caption="3 fruit") != frame)[:30].any()


def test_regions_agree_with_brute_force():
    mask = np.random.default_rng(0).choice(np.array([0, 0, 3, 7, 900], np.uint16), (9, 7)).repeat(3, axis=1)
    mask[0] = mask[:, :2] = 0
    expected = []
    for object_id in (3, 7, 900):
        y, x = np.nonzero(mask == object_id)
        expected.append((object_id, len(x), x.mean(), y.mean(), x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1))
    assert np.array(measure_regions(mask)) == pytest.approx(np.array(expected))
    assert measure_regions(mask * 0) == []
