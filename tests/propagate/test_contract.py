"""What every `Tracker` must do."""

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from vos.core.settings.propagate import PropagateSettings
from vos.fuse.fusers import WeightedMean
from vos.io.synthetic import orchard_clip
from vos.propagate.propagator import build_tracker
from vos.segment.instances import FruitMaps
from vos.track.fused import FusedTracker

REFINER = str(Path(__file__).parents[1] / "fixtures" / "refiner-format-1")


class Undecided:
    """A frame model with no opinion, so that a fused tracker has only its masks to go by."""

    def maps(self, frame, turn, start):
        return FruitMaps(probability=np.full(frame.shape[:2], 0.5, np.float32), fruit_size=16)


TRACKERS = {
    "fused": lambda: FusedTracker(TRACKERS["fast"](), Undecided(), WeightedMean()),
    "refined": lambda: build_tracker(PropagateSettings(encoder=REFINER, pixels=128 * 192)),
    "fast": lambda: build_tracker(PropagateSettings(pixels=128 * 192)),
    "accurate": lambda: build_tracker(PropagateSettings(preset="accurate", object_cells=4, pixels=128 * 192)),
    "sam2": lambda: build_tracker(PropagateSettings(preset="sam2")),
}
FRAMES, DRAWN = zip(*orchard_clip(frames=5, size=(127, 189), fruit=3, seed=1), strict=True)
IDS = [7, 300, 255]
MASKS = [np.array([0, *IDS, *[0] * 20], np.uint16)[mask] for mask in DRAWN]


@pytest.fixture(scope="module", params=TRACKERS)
def built(request):
    return TRACKERS[request.param]()


@pytest.fixture
def tracker(built):
    built.reset()
    return built


def iou(prediction, time, key):
    found, truth = prediction.mask == key, MASKS[time] == key
    return (found & truth).sum() / (found | truth).sum()


def only(mask, *ids):
    return mask * np.isin(mask, ids)


@torch.inference_mode()
def test_follows_objects_under_the_users_ids(tracker):
    assert np.array_equal(tracker.step(FRAMES[0], MASKS[0]).mask, MASKS[0])
    for time in (1, 2, 3):
        prediction = tracker.step(FRAMES[time])
    assert min(iou(prediction, 3, key) for key in IDS) > 0.6
    assert set(prediction.confidence) == set(IDS)
    assert all(0 < value <= 1 for value in prediction.confidence.values())


def row(camera, seed=0):
    """Three identical fruit in a canopy, above ground that moves half as fast. The mask is the last fruit's."""
    wide = cv2.resize(np.random.default_rng(seed).integers(30, 160, (32, 100, 3), np.uint8), (400, 128))
    mask = cv2.circle(np.zeros((128, 400), np.uint8), (165, 40), 11, 1, -1)
    for x in (105, 165, 225):
        cv2.circle(wide, (x, 40), 11, (240, 140, 20), -1)
    frame = np.vstack([wide[:85, camera : camera + 192], wide[85:, camera // 2 : camera // 2 + 192]])
    return frame, mask[:, camera : camera + 192].copy()


def overlap(prediction, truth):
    return (prediction.mask * truth).sum() / ((prediction.mask + truth) > 0).sum()


def test_a_fruit_keeps_its_id_when_its_twin_takes_its_place_in_one_frame(tracker):
    tracker.step(*row(0))
    frame, truth = row(60)
    assert overlap(tracker.step(frame), truth) > 0.6


def test_no_id_crosses_a_cut_and_it_goes_on_when_the_scene_is_back(tracker):
    tracker.step(*row(0))
    assert not tracker.step(row(0, seed=1)[0]).mask.any()
    if not isinstance(tracker, FusedTracker):  # It knows fruit again by its frame model's finds, and has none here.
        frame, truth = row(30)
        assert overlap(tracker.step(frame), truth) > 0.6


def test_finds_nothing_before_a_mask(tracker):
    assert not tracker.step(FRAMES[0]).mask.any()
    assert not tracker.step(FRAMES[1], np.zeros_like(MASKS[1])).mask.any()


@pytest.mark.parametrize("how", ["correct", "feed"])
def test_an_object_joins_later_and_the_others_go_on(tracker, how):
    tracker.step(FRAMES[0], only(MASKS[0], 7))
    assert set(tracker.step(FRAMES[1]).confidence) == {7}
    getattr(tracker, how)(only(MASKS[1], *([300] if how == "correct" else [7, 300])))
    prediction = [tracker.step(frame) for frame in FRAMES[2:4]][-1]
    assert min(iou(prediction, 3, key) for key in (7, 300)) > 0.6


def test_a_correction_overrules_the_first_mask(tracker):
    tracker.step(FRAMES[0], np.where(MASKS[0] == 300, 7, 0).astype(np.uint8))
    assert iou(tracker.step(FRAMES[1], only(MASKS[1], 7)), 1, 7) == 1
    assert iou(tracker.step(FRAMES[2]), 2, 7) > 0.6


def test_removed_objects_stay_away(tracker):
    tracker.step(FRAMES[0], MASKS[0])
    tracker.remove([300])
    assert set(np.unique(tracker.step(FRAMES[1]).mask)) == {0, 7, 255}
    tracker.remove([7, 255])
    assert not tracker.step(FRAMES[2]).mask.any()


def test_a_saved_state_goes_on_to_the_same_masks(tracker):
    tracker.step(FRAMES[0], MASKS[0])
    tracker.step(FRAMES[1])
    torch.save(tracker.state_dict(), stored := BytesIO())
    expected = [tracker.step(frame) for frame in FRAMES[2:4]]
    tracker.reset()
    tracker.load_state_dict(torch.load(BytesIO(stored.getvalue()), weights_only=True))
    for frame, before in zip(FRAMES[2:4], expected, strict=True):
        again = tracker.step(frame)
        assert np.array_equal(again.mask, before.mask)
        assert again.confidence == before.confidence


def test_a_restored_state_takes_a_correction(tracker):
    tracker.step(FRAMES[0], only(MASKS[0], 7))
    tracker.step(FRAMES[1])
    state = tracker.state_dict()
    tracker.reset()
    tracker.load_state_dict(state)
    assert set(tracker.correct(only(MASKS[1], 300)).confidence) == {7, 300}
    prediction = tracker.step(FRAMES[2])
    assert min(iou(prediction, 2, key) for key in (7, 300)) > 0.6
