import numpy as np
import pytest

from vos.core.settings.propagate import PropagateSettings
from vos.propagate.sam2 import tracker as tracking
from vos.propagate.sam2.bank import POINTERS, MemoryBank
from vos.propagate.sam2.claims import Claim, share_out
from vos.propagate.sam2.memory import Memory
from vos.propagate.sam2.result import Result
from vos.propagate.sam2.windows import MOST_VIEW_CELLS, Window, batches, choose_view, whole_frame

SIZE = 120, 160
FRAME = whole_frame(SIZE, 10)


@pytest.fixture
def tracker():
    return tracking.Sam2Tracker(PropagateSettings(preset="sam2"))


def box(*edges):
    return np.array(edges, float)


def claim(key, left, expected_left, *, logit=5, presence=5.0, roam=0):
    logits = np.full(SIZE, -9, np.float32)
    logits[40:60, left : left + 20] = logit
    return Claim(key, FRAME, logits, 0.7, presence, box(expected_left, 40, expected_left + 20, 60), True, 0, roam)


def test_a_hidden_fruit_is_found_again_and_not_in_its_twin(tracker, scene):
    frame, mask = scene({1: (60, 60), 2: (115, 60)})
    tracker.step(frame, mask * (mask == 1))
    for pan in (4, 8):
        assert not tracker.step(scene({2: (115, 60)}, pan)[0]).mask.any()
    frame, mask = scene({1: (60, 60), 2: (115, 60)}, 12)
    found = tracker.step(frame).mask == 1
    assert (found & (mask == 1)).sum() / (found | (mask == 1)).sum() > 0.8


def test_a_fruit_that_left_the_picture_costs_nothing(tracker, scene, monkeypatch):
    tracker.step(*scene({1: (16, 60)}))
    for pan in range(8, 64, 8):
        tracker.step(scene({1: (16, 60)}, pan)[0])
    monkeypatch.setattr(tracking, "encode", lambda *_: pytest.fail("encoded a frame with nothing to find"))
    assert not tracker.step(scene({}, 64)[0]).mask.any()


@pytest.mark.parametrize(("few", "times"), [(False, [0, 498, 499]), (True, [0, 492, 497, 498, 499])])
def test_a_bank_remembers_its_label_and_a_bounded_past(few, times):
    bank = MemoryBank()
    for time in range(500):
        bank.remember(Memory(time, None, None), time, few=few)
    assert [memory.time for memory in bank.memories] == times
    assert bank.pointers == [0, *range(500 - POINTERS * (len(times) - 2), 500)]


def test_a_shared_pixel_goes_to_the_stronger_claim_and_the_loser_is_doubted():
    mask, foreground, doubtful = share_out([claim(1, 30, 30), claim(300, 35, 35, logit=8)], SIZE)
    assert mask[50, 29:56].tolist() == [0, *[1] * 5, *[300] * 20, 0]
    assert np.array_equal(foreground > 0.5, mask > 0)
    assert doubtful == {1}


@pytest.mark.parametrize("presence, roam, shown", [(5, 0, False), (5, 40, True), (2, 40, False)])
def test_only_a_sure_match_of_a_roaming_object_may_lie_far_away(presence, roam, shown):
    mask, _, doubtful = share_out([claim(1, 90, 30, presence=presence, roam=roam)], SIZE)
    assert mask.any() == shown
    assert doubtful == (set() if shown else {1})


def test_feeding_a_doubtful_mask_back_does_not_make_it_sure():
    result = Result(np.array([[1, 1, 2, 0, 0]], np.uint16), np.zeros((1, 5), np.float32), doubtful={1, 2, 3})
    result.replace(np.array([[1, 1, 0, 2, 3]]))
    assert result.doubtful == {1}


def test_windows_fit_their_objects_up_to_the_whole_frame():
    frame = whole_frame((480, 854), 10)
    assert frame.around(box(400, 200, 440, 240), 1.5) == Window(18, 38, 8, 8, 10)
    assert frame.around(box(-30, 470, 10, 510), 1.5) == Window(40, 0, 8, 8, 10)
    assert frame.around(box(0, 0, 854, 480), 1.5) == frame


@pytest.mark.parametrize("seed", range(20))
def test_the_view_holds_every_object_within_the_budget(seed):
    random = np.random.default_rng(seed)
    size = tuple(random.integers(8, 4000, 2).tolist())
    corners = random.uniform(0, 1, (random.integers(1, 50), 2)) * (np.array(size[::-1]) - 2)
    boxes = [np.r_[xy, np.minimum(xy + random.uniform(1, 90, 2), size[::-1])] for xy in corners]
    view = choose_view(size, boxes, [0] * len(boxes))
    assert all(map(view.holds, boxes))
    assert view.height * view.width <= MOST_VIEW_CELLS
    assert view.height % 2 == view.width % 2 == 0
    windows = {key: view.around(edges, 1.5) for key, edges in enumerate(boxes)}
    assert sorted(key for keys in batches(windows) for key in keys) == list(windows)
