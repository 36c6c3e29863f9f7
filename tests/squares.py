"""A video of sliding squares and a tracker that follows them exactly, to test all that surrounds a tracker.

Run as a script, it is the `vos` command with that tracker.
"""

import sys

import cv2
import numpy as np
import torch
from PIL import Image

from vos.cli import main
from vos.core.types import Prediction
from vos.pipeline import propagation

SIZE, FRAMES = (48, 64), 12


def truth(index, ids=(1, 2, 3)):
    """Three squares, one a row, under these ids. An id of 0 leaves its square out."""
    mask = np.zeros(SIZE, np.uint16)
    for row, object_id in enumerate(ids):
        mask[4 + 14 * row : 14 + 14 * row, 6 + 2 * index : 16 + 2 * index] = object_id
    return mask


def frame(index, ids=(1, 2, 3)):
    return np.dstack([(truth(index, ids) > 0) * np.uint8(255)] * 3)


def write_frames(folder):
    folder.mkdir(parents=True)
    for index in range(FRAMES):
        Image.fromarray(frame(index)).save(folder / f"{index:05d}.png")
    return folder


def snapshot(folder):
    """Every file's bytes, hidden ones included."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class SquareTracker:
    """A bright blob keeps the id that it overlaps. Confidence falls with every step, so a wrong resume shows."""

    def __init__(self, settings=None, network=None):
        self.steps = 0
        self.reset()

    def reset(self):
        self.mask, self.age = np.zeros(SIZE, np.int32), 0

    def step(self, frame, mask=None):
        count, blobs = cv2.connectedComponents((frame[..., 0] > 127).astype(np.uint8))
        self.mask = np.array([0] + [self.mask[blobs == blob].max() for blob in range(1, count)], np.int32)[blobs]
        self.age, self.steps = self.age + 1, self.steps + 1
        return self._predict() if mask is None else self.correct(mask)

    def correct(self, mask):
        self.remove(np.unique(mask))
        self.mask = np.where(mask > 0, mask, self.mask).astype(np.int32)
        return self._predict()

    def remove(self, ids):
        self.mask = np.where(np.isin(self.mask, list(ids)), 0, self.mask)

    def state_dict(self):
        return {"mask": torch.from_numpy(self.mask), "age": self.age}

    def load_state_dict(self, state):
        self.mask, self.age = state["mask"].numpy(), state["age"]

    def _predict(self):
        return Prediction(self.mask, dict.fromkeys(np.unique(self.mask[self.mask > 0]).tolist(), 1 - self.age / 100))


if __name__ == "__main__":
    propagation.build_tracker = SquareTracker
    sys.exit(main())
