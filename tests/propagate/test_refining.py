import cv2
import numpy as np
import pytest

from vos.core.types import Prediction
from vos.io.synthetic import orchard_clip
from vos.nn.refiner import CHANNELS, FIRST_OWN, OWN, SIDE
from vos.propagate.refining.closeups import Closeup, Closeups
from vos.propagate.refining.square import Square
from vos.propagate.refining.tracker import redraw
from vos.vision.motion import Motion

SCENE = next(orchard_clip(frames=1, size=(200, 300), fruit=12, seed=2))[0]


def disc(x, y, radius, size=(160, 240)):
    return cv2.circle(np.zeros(size, np.uint8), (x, y), radius, 1, -1)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("square", [Square(60, 40, 70), Square(-20, -30, 150), Square(50, 20, 200)])
def test_a_mask_survives_the_way_to_a_closeup_and_back(square):
    mask, back = disc(90, 75, 20), np.zeros((160, 240), bool)
    back[square.pixels] = square.restore(square.masks(mask, 1)[..., 0], mask.shape) > 127
    assert iou(back, mask > 0) > 0.95


def test_the_first_mask_is_laid_over_an_object_that_the_tracker_has_lost():
    closeups, before = Closeups(), SCENE[20:180, 30:270]
    closeups.start(before, disc(100, 80, 16), [1], cell=4)
    for x, y in (5, -2), (9, 3), (15, 6):
        frame = SCENE[20 - y : 180 - y, 30 - x : 270 - x] // np.uint8(4) * np.uint8(3)
        frame[60:75, 70:150] = 30, 90, 30  # a leaf that stays where it is
        nothing = Prediction(np.zeros((160, 240), np.uint8), foreground=np.zeros((160, 240), np.float32))
        ((_, square, maps),) = closeups.take(frame, nothing, Motion(before, frame))
        before = frame
    assert maps.shape == (SIDE, SIDE, CHANNELS)
    assert not maps[..., OWN].any()
    assert iou(maps[..., FIRST_OWN] > 127, square.masks(disc(115, 86, 16), 1)[..., 0] > 127) > 0.88


def test_large_objects_are_left_to_the_tracker():
    closeups, frame, mask = Closeups(), SCENE[:160, :240], disc(120, 80, 70)
    closeups.start(frame, mask, [1], cell=4)
    assert not closeups.take(frame, Prediction(mask, {1: 1.0}, np.float32(mask)), Motion(frame, frame))


def test_redrawing_changes_only_the_objects_with_closeups():
    mask = disc(60, 60, 10) + 2 * disc(84, 60, 10)
    found = Prediction(mask, {1: 0.4, 2: 0.7}, np.float32(mask > 0))
    square = Square(30, 30, 60)
    chances = [square.masks(disc(*place), 1)[..., 0] / np.float32(260) for place in [(66, 60, 14), (40, 40, 5)]]
    result = redraw(found, [Closeup(1, square, None), Closeup(300, square, None)], chances)
    assert np.array_equal(result.mask == 2, mask == 2)
    assert iou(result.mask == 1, disc(66, 60, 14) > (mask == 2)) > 0.95
    assert result.mask[40, 40] == 300
    assert (set(result.confidence), result.confidence[2]) == ({1, 2, 300}, 0.7)
