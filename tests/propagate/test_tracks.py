import cv2
import numpy as np
import pytest

from vos.propagate.tracks import MotionModel, Track
from vos.vision.regions import measure_regions

RANDOM = np.random.default_rng(0)
GROUND = cv2.resize(RANDOM.integers(30, 160, (60, 160, 3), np.uint8), (960, 360))
SKINS = cv2.resize(RANDOM.integers((150, 40, 0), (256, 200, 90), (90, 240, 3), np.uint8), (960, 360))
FRUIT = np.zeros((360, 960), np.uint8)
for key, centre in enumerate([(300, 60), (560, 90), (400, 180), (260, 280), (520, 300)], 1):
    cv2.circle(FRUIT, centre, 12, key, -1)


def view(fruit, ground):
    mask = FRUIT[:, fruit : fruit + 640]
    return np.where(mask[..., None] > 0, SKINS[:, fruit : fruit + 640], GROUND[:, ground : ground + 640]), mask


def test_fruit_move_with_each_other_and_not_with_the_ground_that_fills_the_picture():
    (before, mask), (after, _) = view(0, 0), view(150, 100)
    tracks = {region.id: Track.start(region, 0) for region in measure_regions(mask)}
    hidden = mask * (mask != 3)
    predicted = MotionModel(fine=False).predict(before, after, tracks, hidden)
    for key, track in tracks.items():
        assert predicted[key].box - track.box == pytest.approx([-150, 0, -150, 0], abs=3)


def test_a_state_saved_behind_a_blocked_lens_still_knows_the_scene():
    (before, mask), (after, _), blocked = view(0, 0), view(40, 40), np.ascontiguousarray(SKINS[:, :640])
    model, restored = MotionModel(fine=False), MotionModel(fine=False)
    tracks = model.predict(before, blocked, {1: Track.start(measure_regions(mask)[0], 0)}, mask)
    assert tracks[1].cut
    restored.load_state_dict(model.state_dict())
    back = restored.predict(blocked, after, {1: Track.from_state(tracks[1].state_dict())}, mask * 0)[1]
    assert not back.cut
    assert back.centre == pytest.approx((260, 60), abs=3)
