"""A difference hash (dHash), by which a model recognises its training pictures even re-encoded or resized."""

from collections.abc import Iterable

import cv2
import numpy as np

from vos.core.types import Frame

SIDE = 16
DIFFERING_BITS = 24
"""Unrelated pictures differ in about 128."""


def perceptual_hash(frame: Frame) -> str:
    """256 bits in hexadecimal: whether each cell of a thumbnail is brighter than the next."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    thumbnail = cv2.resize(grey, (SIDE + 1, SIDE), interpolation=cv2.INTER_AREA)
    return np.packbits(thumbnail[:, :-1] > thumbnail[:, 1:]).tobytes().hex()


def matches_any(frame: Frame, hashes: Iterable[str]) -> bool:
    own = int(perceptual_hash(frame), 16)
    return any((own ^ int(other, 16)).bit_count() <= DIFFERING_BITS for other in hashes)
