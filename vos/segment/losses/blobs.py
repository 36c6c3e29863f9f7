"""The connected blobs of a prediction. They choose which cells a loss looks at; the gradient goes through those."""

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor


def label_blobs(logits: Tensor) -> NDArray[np.int32]:
    """(B, h, w), numbered from 1 in each picture."""
    return np.stack([cv2.connectedComponents(fruit.view(np.uint8))[1] for fruit in (logits > 0).cpu().numpy()])


def whole_blobs(blobs: NDArray[np.int32]) -> list[tuple[int, int, NDArray[np.int32]]]:
    """(picture, number, its (N, 2) x, y cells) for each blob that has a shape: no speck, and not cut by the border."""
    found = []
    for picture, labels in enumerate(blobs):
        cut = {0, *labels[[0, -1]].flat, *labels[:, [0, -1]].flat}
        for number in np.flatnonzero(np.bincount(labels.ravel()) >= 24):
            if number not in cut:
                found.append((picture, int(number), np.argwhere(number == labels.T).astype(np.int32, order="C")))
    return found
