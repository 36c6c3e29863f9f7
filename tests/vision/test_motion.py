import cv2
import numpy as np
import pytest

from vos.vision.motion import FrameFeatures, Motion


def foliage(seed, size=(360, 1400)):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.random((size[0] // cell, size[1] // cell, 3)), size[::-1]) for cell in (5, 12, 30)]
    return (np.mean(layers, 0) * 255).astype(np.uint8)


CANOPY, GROUND = foliage(0), foliage(1)


def view(canopy, ground):
    return np.vstack([CANOPY[:220, canopy : canopy + 640], GROUND[220:, ground : ground + 640]])


@pytest.mark.parametrize(("canopy", "ground"), [(3, 3), (60, 20), (210, 90)])
def test_two_layers_each_get_their_own_shift(canopy, ground):
    motion = Motion(view(0, 0), view(canopy, ground))
    points = np.array([(400, 100), (400, 310)], float)
    expected = [(-canopy, 0), (-ground, 0)]
    assert np.abs(motion.at(points) - expected).max() < 8
    assert np.abs(motion.around(np.hstack([points - 10, points + 10])) - expected).max() < 2
    assert not motion.is_cut
    assert (motion.at(np.array([40.0, 100.0]))[0] < -40) == (canopy > 40), (
        "what leaves the picture is carried out of it"
    )


def test_unrelated_and_blocked_pictures_are_cuts():
    dark = np.full_like(view(0, 0), 20)
    assert Motion(view(0, 0), view(700, 700)).is_cut
    assert Motion(view(0, 0), dark).is_cut
    assert Motion(dark, view(0, 0)).is_cut
    assert not Motion(dark, dark).is_cut


def test_kept_features_give_the_same_flow():
    frames, point = (view(0, 0), view(150, 50)), np.array([[300.0, 90.0]])
    assert np.array_equal(Motion(*frames).at(point), Motion(*map(FrameFeatures.of, frames)).at(point))


def test_a_frames_motion_is_found_once_for_each_frame_before_it():
    first, other, second = (FrameFeatures.of(view(left, left)) for left in (0, 30, 10))
    assert second.motion_from(first) is second.motion_from(first)
    assert second.motion_from(other).camera()[0][0] == pytest.approx(20 / 640, abs=0.002)


def test_warping_carries_each_layer_to_where_it_went_and_marks_what_is_new():
    before, after = view(0, 0), view(60, 20)
    (warped,), known = Motion(before, after).warp(before)
    assert np.median(cv2.absdiff(warped, after)[known]) <= 2
    assert known[[100, 100, 310, 310], [560, 600, 600, 635]].tolist() == [True, False, True, False]
