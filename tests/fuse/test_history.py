import cv2
import numpy as np
import pytest

from vos.core.types import Prediction
from vos.fuse.history import advance, begin, gather
from vos.vision.motion import Motion

FOLIAGE = cv2.resize(np.random.default_rng(0).integers(256, size=(60, 150, 3), dtype=np.uint8), (300, 120))
NOTHING = np.zeros(FOLIAGE.shape[:2], np.float32)
COVERED = FOLIAGE.copy()
COVERED[40:80, 200:260] = 0, 255, 0


def test_the_history_averages_a_steady_place_and_forgets_one_that_a_leaf_covers():
    history = advance(begin(NOTHING + 1), Motion(FOLIAGE, COVERED), FOLIAGE, COVERED, NOTHING)
    assert history[60, 50, 0] == pytest.approx(0.8, abs=0.01)
    assert history[60, 230, 0] < 0.01


def test_propagation_has_no_say_where_the_last_frame_showed_something_else():
    static = NOTHING + 0.7
    history = advance(begin(static), Motion(FOLIAGE, COVERED), FOLIAGE, COVERED, static)
    temporal = gather(COVERED, static, history, Prediction(np.uint8(NOTHING))).temporal
    assert temporal[60, [50, 230]] == pytest.approx([0, 0.7], abs=0.01)
