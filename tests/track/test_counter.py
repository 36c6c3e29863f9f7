"""One row of 40 fruit, filmed in many ways. The ground below it moves at half the canopy's speed."""

from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
import pytest
import torch

import vos
from vos.track.association import associate
from vos.vision import places
from vos.vision.estimates import sighted

WIDTH, HEIGHT, LENGTH = 320, 180, 1280


def foliage(seed):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.random((HEIGHT // cell, LENGTH // cell, 3)), (LENGTH, HEIGHT)) for cell in (3, 6, 15)]
    return (np.mean(layers, 0) * [120, 255, 120]).astype(np.uint8)


class Row:
    def __init__(self, seed):
        jitter = np.random.default_rng(seed).integers(-9, 10, (40, 2))
        self.places = np.array([(40 + 63 * (k // 2), 30 + 55 * (k % 2)) for k in range(40)]) + jitter
        self.canopy, self.ground = foliage(seed), foliage(seed + 100)
        for place in self.places.tolist():
            cv2.circle(self.canopy, place, 7, (240, 130, 20), -1)

    def view(self, left):
        """The frame, and the boxes of the fruit that are wholly in it, by their true ids."""
        frame = np.vstack([self.canopy[:120, left : left + WIDTH], self.ground[120:, left // 2 : left // 2 + WIDTH]])
        inside = ((key, x - left, y) for key, (x, y) in enumerate(self.places.tolist()) if 7 <= x - left <= WIDTH - 8)
        return frame, {(id(self), key): (x - 7, y - 7, x + 8, y + 8) for key, x, y in inside}

    def film(self, step):
        return [self.view(left) for left in range(0, LENGTH - WIDTH + 1, step)]


ROW, OTHER = Row(0), Row(1)
WALK = ROW.film(48)
BLOCKED = [(np.full((HEIGHT, WIDTH, 3), 15, np.uint8), {})] * 15


def count(shots, fps, counter=None, start=0):
    """The counter, and each pair of true and given ids."""
    counter, pairs = counter or vos.Counter(), set()
    for number, (frame, boxes) in enumerate(shots, start):
        tracks = counter.step(frame, number / fps, list(boxes.values()))
        ids = dict(zip(map(tuple, tracks.boxes.tolist()), tracks.ids.tolist(), strict=True))
        pairs |= {(key, ids[box]) for key, box in boxes.items()}
    return counter, pairs


@pytest.mark.parametrize(
    "shots",
    [
        pytest.param(WALK, id="plain"),
        pytest.param(ROW.film(96), id="a third of the picture a frame"),
        pytest.param(WALK + WALK[::-1] + WALK, id="out, back and out"),
        pytest.param(WALK[:10] + WALK[10:11] * 20 + WALK[10:], id="a pause"),
        pytest.param(WALK[:10] + BLOCKED + WALK[11:], id="walking on with the lens blocked"),
    ],
)
def test_each_fruit_has_one_id_however_the_row_is_filmed(shots):
    counter, pairs = count(shots, 5)
    assert len(pairs) == len({key for _, key in pairs}) == counter.count == 40
    assert counter.cuts == []


def test_a_fruit_that_crosses_the_picture_in_three_frames_counts_at_any_frame_rate():
    shots = ROW.film(96)
    counter, _ = count(shots, 60)
    seen = [key for _, boxes in shots for key in boxes]
    assert counter.count >= sum(seen.count(key) >= 3 for key in set(seen)) > 20


@pytest.mark.parametrize("frames", [1, 2])
def test_a_photo_or_a_very_short_clip_is_counted(frames):
    assert count([WALK[0]] * frames, 30)[0].count == len(WALK[0][1]) > 0


@pytest.mark.parametrize(("fps", "shown", "counts"), [(30, 4, 0), (30, 5, 1), (60, 8, 0), (60, 9, 1), (5, 1, 1)])
def test_the_time_needed_to_count_is_in_seconds(fps, shown, counts):
    shots = [(WALK[0][0], {1: (9, 9, 30, 30)} if 3 <= number < 3 + shown else {}) for number in range(20)]
    assert count(shots, fps)[0].count == counts


def test_no_id_crosses_a_cut():
    counter, pairs = count(WALK[:6] + OTHER.film(48)[5:10], 5)
    assert counter.cuts == [6]
    assert len(pairs) == len({key for _, key in pairs}) == counter.count


def test_memory_stays_flat_over_the_same_ground_and_is_bounded_over_new(monkeypatch):
    def size(counter):
        torch.save(counter.state_dict(), stored := BytesIO())
        return stored.tell()

    lap = WALK[:10] + WALK[10:0:-1]
    counter, _ = count(lap * 2, 5)
    early = size(counter)
    assert size(count(lap * 3, 5, counter, start=2 * len(lap))[0]) < 1.3 * early
    unbounded = size(count(WALK, 5)[0])
    monkeypatch.setattr(places, "MOST_KEYFRAMES", 6)
    assert size(count(WALK, 5)[0]) < 0.9 * unbounded


def test_a_saved_state_goes_on_to_the_same_ids():
    shots = WALK[:13] + WALK[13::-1]
    counter, _ = count(shots[:15], 5)
    torch.save(counter.state_dict(), stored := BytesIO())
    (restored := vos.Counter()).load_state_dict(torch.load(BytesIO(stored.getvalue()), weights_only=True))
    assert count(shots[15:], 5, restored, start=15)[1] == count(shots[15:], 5, counter, start=15)[1]
    assert restored.count == counter.count


def test_a_callable_is_asked_when_due_and_flow_carries_its_outlines_between():
    asked = []

    def detect(frame):
        asked.append(1)
        _, mask, stats, _ = cv2.connectedComponentsWithStats(np.uint8(frame[..., 0] > 200))
        boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
        return vos.Detections(boxes, np.ones(len(boxes)), ["ripe" if y < 50 else "green" for y in boxes[:, 1]], mask)

    counter = vos.Counter(detect, detect_every=0.1)
    for number in range(9):
        tracks = counter.step(frame := ROW.view(3 * number)[0], number / 30)
    red, masked = frame[..., 0] > 200, tracks.mask > 0
    assert len(asked) == 3
    assert (red & masked)[:, :290].sum() / (red | masked)[:, :290].sum() > 0.85
    assert counter.counts == {"ripe": 5, "green": 5}
    assert tracks.masks.shape == (len(tracks), HEIGHT, WIDTH)


def test_a_weak_detection_continues_a_track_but_starts_none():
    counter = vos.Counter(min_score=0.5)
    counter.step(WALK[0][0], 0, [(9, 9, 30, 30, 0.6, 2.0)])
    tracks = counter.step(WALK[0][0], 0.2, np.array([(9, 9, 30, 30, 0.3, 2), (90, 90, 110, 110, 0.3, 2)]))
    assert (tracks.ids.tolist(), tracks.classes, counter.count) == ([1], ["2"], 0)
    counter.step(WALK[0][0], 0.4, [(9, 9, 30, 30, 0.9, 2.0)])  # Now its mean is high enough.
    assert counter.counts == {"2": 1}


@pytest.mark.parametrize(("score", "every", "counts"), [(0.55, 1, 1), (0.55, 6, 0), (0.95, 6, 1)])
def test_a_doubtful_find_that_flickers_does_not_count(score, every, counts):
    counter = vos.Counter(min_score=0.5)
    for number in range(12):
        counter.step(WALK[0][0], number / 5, [] if number % every else [(9, 9, 30, 30, score)])
    assert counter.count == counts


@pytest.mark.parametrize(
    ("frame", "seconds", "found", "problem"),
    [
        (WALK[0][0], 0, [], "rising"),
        (WALK[0][0][:90], 1, [], "change size"),
        (WALK[0][0], 1, None, "no detector"),
        (WALK[0][0], 1, [(1, 2, 3)], "not boxes"),
        (WALK[0][0], 1, [(50, 50, 10, 10)], "ends before it starts"),
    ],
)
def test_mistakes_are_named_and_change_nothing(frame, seconds, found, problem):
    counter, first = count(WALK[:1], 5)
    with pytest.raises(vos.VosError, match=problem):
        counter.step(frame, seconds, found)
    assert count(WALK[:1], 5, counter, start=1)[1] == first


def test_a_keyframe_that_matches_far_from_where_the_camera_is_wakes_nothing():
    scene = count(WALK[:1] * 2, 5)[0].tracker.scene
    (keyframe,), picture = scene.places.keyframes, scene.picture
    for travelled, woken in (0.02, 1), (0.25, 0):  # The same view a quarter of a picture on is the next plant.
        memory = places.Places([replace(keyframe, consulted=False)], [travelled, 0.0, 0.0])
        assert len(list(memory.revisit(picture, 9.0))) == woken
        assert memory.pose[0] == pytest.approx(0 if woken else travelled, abs=0.01)


def test_a_fruit_that_has_left_the_picture_takes_no_detection_at_its_edge():
    box = np.array([[270.0, 50, 310, 90]])
    estimates, alike = sighted([1], box), np.ones((1, 1), np.float32)
    estimates["variance"] = 30**2
    for shift, matches in (-100, {0: 0}), (100, {}):
        estimates["box"] = box + np.array([shift, 0, shift, 0])
        assert associate(estimates, box, alike, np.array([WIDTH, HEIGHT])) == matches
