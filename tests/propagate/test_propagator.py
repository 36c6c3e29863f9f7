import numpy as np
import pytest
from PIL import Image

from tests.squares import FRAMES, SquareTracker, frame, truth, write_frames
from vos import Propagator, Video, VosError
from vos.propagate import propagator
from vos.propagate.relink import relink

NONE = (0, 0, 0)


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr(propagator, "build_tracker", SquareTracker)
    return Propagator()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("video") / "row")


# Each case: masks by frame, options, and the ids of the three squares from each frame on.
CASES = {
    "forward": ({0: (7, 300, 0)}, {}, {0: (7, 300, 0)}),
    "late start": ({4: (1, 2, 3)}, {}, {0: NONE, 4: (1, 2, 3)}),
    "added": ({0: (1, 0, 0), 5: (0, 9, 0)}, {}, {0: (1, 0, 0), 5: (1, 9, 0)}),
    "corrected": ({0: (1, 2, 0), 5: (0, 0, 2)}, {}, {0: (1, 2, 0), 5: (1, 0, 2)}),
    "removed": ({0: (1, 2, 3)}, {"remove": {0: [3], 6: [2]}}, {0: (1, 2, 0), 6: (1, 0, 0)}),
    "backward": ({8: (1, 2, 0)}, {"direction": "backward", "remove": {2: [1]}}, {0: (0, 2, 0), 3: (1, 2, 0), 9: NONE}),
    "both": ({5: (1, 2, 0)}, {"direction": "both"}, {0: (1, 2, 0)}),
    "both, from two starts": ({3: (1, 0, 0), 7: (0, 2, 0), 9: (1, 0, 0)}, {"direction": "both"}, {0: (1, 2, 0)}),
    "both, from each end": ({0: (1, 0, 0), 11: (0, 2, 0)}, {"direction": "both"}, {0: (1, 2, 0)}),
    "both, removed each way": (
        {5: (1, 2, 0)},
        {"direction": "both", "remove": {1: [2], 9: [2]}},
        {0: (1, 0, 0), 2: (1, 2, 0), 9: (1, 0, 0)},
    ),
    "relinked": ({0: (0, 1, 2), 6: (1, 2, 3)}, {"relink": True}, {0: (0, 1, 2), 6: (3, 1, 2)}),
    "relinked, both": ({2: (0, 1, 2), 6: (1, 2, 0)}, {"relink": True, "direction": "both"}, {0: (3, 1, 2)}),
    "an id is never reused": (
        {0: (1, 2, 0), 6: (0, 0, 1)},
        {"relink": True, "remove": {3: [2]}},
        {0: (1, 2, 0), 3: (1, 0, 0), 6: (1, 0, 3)},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_run_gives_every_frame_once(tracker, video, case):
    given, options, expected = CASES[case]
    predictions = list(tracker.run(video, {index: truth(index, ids) for index, ids in given.items()}, **options))
    assert sorted(prediction.index for prediction in predictions) == list(range(FRAMES))
    for prediction in predictions:
        ids = expected[max(start for start in expected if start <= prediction.index)]
        assert np.array_equal(prediction.mask, truth(prediction.index, ids)), prediction.index
        assert set(prediction.confidence) == set(ids) - {0}


def test_run_streams_and_starts_afresh(tracker, video):
    next(tracker.run(video, {0: truth(0)}))
    assert tracker.tracker.steps == 1
    assert np.array_equal(next(tracker.run(video, {0: truth(0, (0, 0, 4))})).mask, truth(0, (0, 0, 4)))


@pytest.mark.parametrize(
    ("masks", "options", "cause"),
    [
        ({}, {}, "no masks"),
        (truth(0), {}, "dictionary"),
        ({12: truth(0)}, {}, "no frame 12"),
        ({0: truth(0), 9: truth(0)[:10]}, {}, "64×10 but its frame is 64×48"),
        ({0: truth(0) / 7}, {}, "whole-number"),
        ({0: truth(0)}, {"direction": "up"}, "forward, backward, both"),
        ({0: truth(0)}, {"remove": {3: [8]}}, "no object 8"),
    ],
)
def test_faults_come_before_any_work(tracker, video, masks, options, cause):
    with pytest.raises(VosError, match=cause):
        next(tracker.run(video, masks, **options))
    assert tracker.tracker.steps == 0


def test_step_counts_frames_and_checks_them(tracker):
    tracker.step(frame(0), truth(0))
    tracker.remove([2])
    prediction = tracker.step(frame(1))
    assert prediction.index == 1 and np.array_equal(prediction.mask, truth(1, (1, 0, 3)))
    for bad, cause in [(frame(2) / 255, "uint8 RGB"), (frame(2)[:20], "reset")]:
        with pytest.raises(VosError, match=cause):
            tracker.step(bad)


def test_relink_gives_an_id_to_its_best_overlap_only():
    drawn, predicted = np.array([[1, 2, 2, 2, 0, 3]]), np.array([[9, 9, 9, 9, 4, 0]])
    assert relink(drawn, predicted, 10).tolist() == [[10, 9, 9, 9, 0, 11]]


def test_two_runs_never_share_the_tracker_in_silence(tracker, video):
    first, second = tracker.run(video, {0: truth(0)}), tracker.run(video, {0: truth(0, (7, 8, 9))})
    assert (next(first).mask.max(), next(second).mask.max()) == (3, 9)
    with pytest.raises(VosError, match="gone on to another video"):
        next(first)
    assert [found.mask.max() for found in second] == [9] * (FRAMES - 1)


def test_slices_and_pil_images_work_and_a_list_is_refused(tracker, video):
    found = list(tracker.run(Video(video)[4::2], {0: Image.fromarray(truth(4))}))
    assert np.array_equal(found[1].mask, truth(6)) and found[1].index == 1
    tracker.reset()
    assert np.array_equal(tracker.step(Image.fromarray(frame(0)).convert("RGBA"), truth(0)).mask, truth(0))
    with pytest.raises(VosError, match="call `step`"):
        next(tracker.run([frame(0)], {0: truth(0)}))
