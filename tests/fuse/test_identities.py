from io import BytesIO

import cv2
import numpy as np
import pytest
import torch

from vos.fuse.history import advance, begin
from vos.fuse.identities import TWINS, Identities
from vos.fuse.landmarks import Scene
from vos.vision.motion import Motion

FOLIAGE = cv2.resize(np.random.default_rng(0).integers(256, size=(60, 150, 3), dtype=np.uint8), (300, 120))
SCENE = Scene(FOLIAGE[:, :200], 20)


def squares(**lefts):
    """Fruit 20 pixels wide, from `id3=50` and so on."""
    mask = np.zeros((120, 200), np.uint16)
    for name, places in lefts.items():
        for left in np.atleast_1d(places):
            mask[50:70, left : left + 20] = int(name[2:])
    return mask


def knowing(mask, first_id=1):
    identities = Identities(20, first_id)
    identities.note(mask, SCENE)
    return identities


def test_two_tracked_fruit_in_one_detection_stay_two_and_a_small_piece_stays_with_its_fruit():
    detections, tracked = squares(id1=[10, 30], id2=100, id3=160), squares(id5=9, id6=31, id7=100)
    detections[50:55, 124:130], tracked[50:55, 124:130] = 4, 7
    mask, twins = knowing(tracked).assign(detections, tracked, SCENE)
    assert mask[50, [10, 29, 30, 49, 100, 122, 125, 160]].tolist() == [5, 5, 6, 6, 7, 0, 7, 8]
    assert not twins


@pytest.mark.parametrize(("first_id", "second"), [(1, 6), (6, 5)])
def test_a_found_fruit_lets_go_of_its_neighbour_and_a_given_object_stays_whole(first_id, second):
    tracked = squares(id5=[50, 68])
    mask, _ = knowing(tracked, first_id).assign(squares(id1=50, id2=72), tracked, SCENE)
    assert mask[60, [60, 80]].tolist() == [5, second]


@pytest.mark.parametrize(("first_id", "expected"), [(1, {6: 5}), (7, {})])
def test_two_found_ids_that_stay_one_detection_become_one(first_id, expected):
    tracked = squares(id5=50, id6=70)
    identities = knowing(tracked, first_id)
    results = [identities.assign(squares(id1=[50, 70]), tracked, SCENE) for _ in range(TWINS)]
    assert [twins for _, twins in results] == [{}] * (TWINS - 1) + [expected]
    assert results[-1][0][60, 80] == expected.get(6, 6)


@pytest.mark.parametrize(("left", "expected"), [(60, 5), (125, 6)])
def test_a_fruit_is_known_again_by_its_surroundings_and_not_by_being_near(left, expected):
    torch.save(knowing(squares(id5=100)).state_dict(), stored := BytesIO())
    identities = Identities(20)
    identities.load_state_dict(torch.load(BytesIO(stored.getvalue()), weights_only=True))
    moved = Scene(FOLIAGE[:, 40:240], 20)
    mask, _ = identities.assign(squares(id1=left), squares(), moved)
    assert mask.max() == expected


def test_the_history_averages_a_steady_place_and_forgets_one_that_a_leaf_covers():
    covered, nothing = FOLIAGE.copy(), np.zeros(FOLIAGE.shape[:2], np.float32)
    covered[40:80, 200:260] = 0, 255, 0
    history = advance(begin(nothing + 1), Motion(covered, FOLIAGE), FOLIAGE, covered, nothing)
    assert history[60, 50, 0] == pytest.approx(0.8, abs=0.01)
    assert history[60, 230, 0] < 0.01


def test_a_state_stored_by_the_first_release_goes_on():
    identities = Identities(20)
    identities.load_state_dict({"next": 9, "fruit": {5: (110.0, 60.0, 12, 3)}})
    mask, _ = identities.assign(squares(id1=102, id2=20), squares(), SCENE)
    assert mask[60, [110, 30]].tolist() == [5, 9]
    half = np.ones((60, 150, 2), np.float32)
    assert advance(half, Motion(FOLIAGE, FOLIAGE), FOLIAGE, FOLIAGE, np.ones((120, 300), np.float32)).min() == 1
