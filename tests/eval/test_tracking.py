"""The expected values are TrackEval 1.3.0's: HOTA, DetA, AssA, IDF1, MOTA and id switches."""

import numpy as np
import pytest

from vos.eval.tracking import score_boxes


def bars(*frames):
    """Frames of {id: left}, as boxes 12 pixels square."""
    return [(list(frame), [[left, 0, left + 12, 12] for left in frame.values()]) for frame in frames]


def crowd(seed, whole_pixels):
    """Boxes heaped on each other, with empty frames. On whole pixels, many IoUs tie or lie on a threshold."""
    random = np.random.RandomState(seed)
    frames = []
    for _ in range(12):
        ids = random.permutation(7)[random.rand(7) < random.choice([0, 0.7, 0.7, 1])]
        corner = 1.5 * random.rand(len(ids), 2)
        boxes = np.c_[corner, corner + 2 + random.rand(len(ids), 2)]
        frames.append((ids, boxes.round() if whole_pixels else boxes))
    return frames


CASES = {
    "swap": (bars(*[{1: 0, 2: 30}] * 4), bars(*[{5: 1, 6: 31}] * 2, *[{6: 0, 5: 30}] * 2)),
    "iou of a half": (bars({1: 0}, {1: 0}), bars({1: 4}, {1: 5})),
    "a match is kept over an empty frame": (bars(*[{1: 0}] * 3), bars({7: 0}, {}, {8: 0, 7: 3})),
    "but not over a miss": (bars(*[{1: 0}] * 3), bars({7: 0}, {9: 50}, {8: 0, 7: 3})),
    "nothing found": (bars({1: 0}), bars({})),
    "nothing there": (bars({}), bars({1: 0})),
    "crowd": (crowd(0, False), crowd(1, False)),
    "ties": (crowd(2, True), crowd(3, True)),
}
EXPECTED = {
    "swap": (0.538821279, 0.894736842, 0.333333333, 0.5, 0.75, 2),
    "iou of a half": (0.456140351, 0.456140351, 0.456140351, 0.5, 0, 0),
    "a match is kept over an empty frame": (0.447023727, 0.389473684, 0.513157895, 0.666666667, 0.333333333, 0),
    "but not over a miss": (0.401349598, 0.314035088, 0.513157895, 0.571428571, -0.333333333, 1),
    "nothing found": (0, 0, 0, 0, 0, 0),
    "nothing there": (0, 0, 0, 0, 0, 0),
    "crowd": (0.201865612, 0.258473784, 0.171079095, 0.395833333, -0.540540541, 13),
    "ties": (0.187417538, 0.267939181, 0.131946933, 0.371134021, -0.304347826, 7),
    "combined": (0.251639471, 0.29463816, 0.222565494, 0.403508772, -0.29, 23),
}


def figures(score):
    return score.hota, score.deta, score.assa, score.idf1, score.mota, score.id_switches


@pytest.mark.parametrize("case", CASES)
def test_metrics_equal_trackevals(case):
    assert figures(score_boxes(*CASES[case])) == pytest.approx(EXPECTED[case], abs=1e-8)


def test_sequences_combine_as_in_trackeval():
    first, *others = (score_boxes(*case) for case in CASES.values())
    assert figures(sum(others, first)) == pytest.approx(EXPECTED["combined"], abs=1e-8)


def test_counts_are_distinct_ids():
    score = score_boxes(*CASES["but not over a miss"])
    assert (score.true_count, score.predicted_count) == (1, 3)
