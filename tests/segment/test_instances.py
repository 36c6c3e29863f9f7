import cv2
import numpy as np
import pytest

from vos.segment import FruitMaps
from vos.segment.network import OFFSET_UNIT
from vos.segment.targets import cell_targets


@pytest.fixture
def truth():
    """Two fruit that touch, one that a leaf cuts in two, and one alone."""
    ids = np.zeros((160, 160), np.uint8)
    for number, place in enumerate([(30, 30), (60, 34), (110, 110), (30, 120)], 1):
        cv2.circle(ids, place, 16, number, -1)
    ids[90:130, 108:113] = 0
    return ids


def ideal_maps(ids):
    targets = cell_targets(ids, 32)
    offsets = targets["offsets"] * OFFSET_UNIT
    return FruitMaps(probability=np.float32(ids > 0), fruit_size=32, centres=targets["centres"], offsets=offsets)


def assert_same_fruit(found, truth):
    assert list(np.unique(found)) == list(np.unique(truth))
    for number in range(1, truth.max() + 1):
        same = found == np.bincount(found[truth == number]).argmax()
        assert (same & (truth == number)).sum() / (same | (truth == number)).sum() > 0.93


def test_centres_split_touching_fruit_and_join_cut_ones(truth):
    assert_same_fruit(ideal_maps(truth).instances(), truth)


def test_a_faint_centre_is_a_doubtful_detection_and_no_fruit_in_a_photo(truth):
    truth[truth == 4] = 0
    cv2.circle(truth, (30, 120), 8, 4, -1)
    maps = ideal_maps(truth)
    maps.centres[45:, :30] *= 0.25
    found = maps.detections()
    assert len(found) == 4 and maps.instances().max() == 3
    faint = found.scores.argmin()
    assert 0.2 < found.scores[faint] < 0.5 < np.delete(found.scores, faint).min()
    assert found.boxes[faint].tolist() == [22, 112, 39, 129] and found.mask[120, 30] == faint + 1


def by_shape(probability, fruit_size=10):
    return FruitMaps(probability=probability, fruit_size=fruit_size).instances()


def test_shape_alone_does_too(truth):
    assert_same_fruit(by_shape(np.float32(truth > 0), fruit_size=32), truth)


def test_a_changed_probability_may_add_and_drop_fruit_but_not_specks(truth):
    maps = ideal_maps(truth)
    truth[truth == 4] = 0
    cv2.circle(truth, (120, 30), 14, 4, -1)
    changed = np.float32(truth > 0)
    changed[70:74, 70:74] = 1
    found = maps.instances(changed)
    assert_same_fruit(found, truth)
    assert not found[70:74, 70:74].any()


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (40, 40)])
def test_an_empty_picture_has_no_fruit(size):
    assert np.array_equal(by_shape(np.zeros(size, np.float32)), np.zeros(size))


def test_hundreds_of_fruit_keep_their_own_ids():
    one = cv2.circle(np.zeros((20, 20), np.float32), (10, 10), 6, 1, -1)
    assert list(np.unique(by_shape(np.tile(one, (20, 25))))) == list(range(501))
