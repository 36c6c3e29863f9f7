import numpy as np
import pytest

from vos.io.synthetic import orchard_clip
from vos.pretrain.clips import Clip
from vos.pretrain.episodes import make_episode
from vos.pretrain.objects import find_blobs
from vos.vision.regions import measure_regions

FRAME, FRUIT = next(orchard_clip(frames=1, size=(256, 288), fruit=6))


def test_the_blobs_in_an_orchard_are_its_fruit():
    blobs = find_blobs(FRAME, np.random.default_rng(0)) > 0
    assert (blobs & (FRUIT > 0)).sum() / (blobs | (FRUIT > 0)).sum() > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_an_episode_knows_its_truth_exactly_where_it_is_back_on_its_first_frame(seed):
    dark, bright = np.full_like(FRAME, 60), np.full_like(FRAME, 250)
    frames, truths = make_episode(Clip([bright, dark, bright], np.zeros((3, 2))), np.random.default_rng(seed))
    assert list(truths) == [time for time, frame in enumerate(frames) if np.median(frame) < 150]
    assert {0, len(frames) - 1} <= truths.keys()
    assert len(truths) < len(frames)
    first, last = (measure_regions(truths[time]) for time in (0, len(frames) - 1))
    assert [region.id for region in first] == list(range(1, len(first) + 1))
    assert {region.id for region in last} <= {region.id for region in first}
    assert first
    assert first != last


def test_the_truth_lies_on_the_drawn_fruit():
    grey = np.full_like(FRAME, 130)
    frames, truths = make_episode(Clip([grey] * 3, np.zeros((3, 2))), np.random.default_rng(1))
    for time, truth in truths.items():
        assert (np.ptp(frames[time], axis=2)[truth > 0] > 12).mean() > 0.85
