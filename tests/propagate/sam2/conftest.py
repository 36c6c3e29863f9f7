import cv2
import numpy as np
import pytest

from vos.nn.device import Compute
from vos.propagate.sam2 import windows
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint


@pytest.fixture(autouse=True)
def coarse_cells(monkeypatch):
    """Small test pictures would be enlarged four times, which costs time and tests nothing more."""
    monkeypatch.setattr(windows, "LEAST_CELL", 10)


@pytest.fixture
def model():
    return load_checkpoint(DEFAULT, Compute.choose("cpu", "fp32"))


@pytest.fixture
def scene():
    """Draws red fruit at {id: (x, y)} on foliage that the camera has panned along, and returns the frame and mask."""
    noise = np.random.default_rng(0).uniform(0.3, 1, (24, 100, 1)) * (70, 150, 60)
    foliage = cv2.resize(noise, (500, 120), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)

    def draw(fruit, pan=0):
        frame, mask = foliage[:, pan : pan + 160].copy(), np.zeros((120, 160), np.uint16)
        for key, (x, y) in fruit.items():
            cv2.circle(frame, (x - pan, y), 14, (220, 50, 40), -1)
            cv2.circle(mask, (x - pan, y), 14, key, -1)
        return frame, mask

    return draw
