import cv2
import numpy as np
import pytest

from vos.vision.scaling import shrink


@pytest.mark.parametrize("shape", [(1080, 1920), (1081, 1919), (720, 1280), (2160, 3840), (1600, 2846)])
def test_shrinking_keeps_the_picture_in_place_and_does_not_alias(shape):
    y, x = np.indices(shape)
    picture = np.float32(100 * np.sin(x / 40) * np.cos(y / 30) + 50 * (-1) ** (x + y))
    assert np.abs(shrink(picture, (854, 480)) - cv2.resize(picture, (854, 480), interpolation=cv2.INTER_AREA)).max() < 3
