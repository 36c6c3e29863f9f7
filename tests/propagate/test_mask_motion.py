import cv2
import numpy as np
import pytest

from vos.propagate.motion import MaskMotionModel
from vos.vision.boxes import centres
from vos.vision.regions import boxes_of, measure_regions

RANDOM = np.random.default_rng(0)
GROUND = cv2.resize(RANDOM.integers(30, 160, (60, 160, 3), np.uint8), (960, 360))
SKINS = cv2.resize(RANDOM.integers((150, 40, 0), (256, 200, 90), (90, 240, 3), np.uint8), (960, 360))
FRUIT = np.zeros((360, 960), np.uint8)
for key, centre in enumerate([(300, 60), (560, 90), (400, 180), (260, 280), (520, 300)], 1):
    cv2.circle(FRUIT, centre, 12, key, -1)


def view(fruit, ground):
    mask = FRUIT[:, fruit : fruit + 640]
    return np.where(mask[..., None] > 0, SKINS[:, fruit : fruit + 640], GROUND[:, ground : ground + 640]), mask


def started(frame, mask):
    model, regions = MaskMotionModel(), measure_regions(mask)
    model.step(frame, mask * 0, frame, None)
    model.observe([region.id for region in regions], boxes_of(regions))
    return model


def test_fruit_move_with_each_other_and_not_with_the_ground_that_fills_the_picture():
    (before, mask), (after, _) = view(0, 0), view(150, 100)
    model = started(before, mask)
    model.step(before, mask * (mask != 3), after, None)
    shifts = model.estimates["box"] - boxes_of(measure_regions(mask))
    assert shifts == pytest.approx(np.tile([-150, 0], (5, 2)), abs=3)


def test_a_state_saved_behind_a_blocked_lens_still_knows_the_scene():
    (before, mask), (after, _), blocked = view(0, 0), view(40, 40), np.ascontiguousarray(SKINS[:, :640])
    model, restored = started(before, mask * (mask == 1)), MaskMotionModel()
    model.step(before, mask, blocked, None)
    assert (len(model.estimates), model.cuts) == (0, [1])
    restored.load_state_dict(model.state_dict())
    restored.step(blocked, mask * 0, after, None)
    assert centres(restored.estimates["box"]) == pytest.approx(np.array([(260, 60)]), abs=3)
    assert restored.cuts == []


def test_a_keyframe_does_not_bring_back_an_object_that_was_since_started_elsewhere():
    (before, mask), blocked = view(0, 0), np.ascontiguousarray(SKINS[:, :640])
    model = started(before, mask * (mask < 3))
    model.step(before, mask, blocked, None)
    model.forget([1])
    model.observe([1], np.array([(10.0, 10, 30, 30)]))
    model.step(blocked, mask * 0, before, None)
    assert model.estimates["id"].tolist() == [2]
