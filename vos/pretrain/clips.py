"""Short clips, decoded straight from the videos into a small rolling pool."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vos.core.errors import VosError
from vos.core.types import Frame
from vos.io.video import Video
from vos.vision.scaling import shrink

FRAMES = 6
LONGEST_GAP = 4
POOL = 16
STEPS_A_CLIP = 8
"""Seeking in a phone video costs as much as several steps, so each clip yields many crops."""
PIXELS = 480 * 864
"""The area that clips are scaled down to, which is the tracker's."""
LEAST_SIDE = 256


class Span(NamedTuple):
    video: Video
    frames: range


class Clip(NamedTuple):
    frames: list[Frame]
    shifts: NDArray[np.float64]
    """(T, 2) how far the scene has moved in x and y since the first frame."""


def working_size(size: tuple[int, int]) -> tuple[int, int]:
    """(W, H) at which a video is learnt from."""
    scale = max(min(1, math.sqrt(PIXELS / math.prod(size))), LEAST_SIDE / min(size))
    return round(size[1] * scale), round(size[0] * scale)


def read_clip(video: Video, positions: Sequence[int]) -> Clip:
    size = working_size(video.size)
    frames = [shrink(frame, size) for frame in video.read(positions)]
    greys = [cv2.pyrDown(cv2.pyrDown(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))).astype(np.float32) for frame in frames]
    moves = [cv2.phaseCorrelate(before, after)[0] for before, after in pairwise(greys)]
    return Clip(frames, 4 * np.nan_to_num(np.cumsum([(0, 0), *moves], axis=0)))


class ClipPool:
    """Which clips a step may use depends only on the seed, step and rank, so a resumed run sees the same ones."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.faults: dict[str, VosError] = {}
        """The videos that turned out to be damaged part of the way through."""
        self._spans = spans
        weights = np.sqrt([len(span.frames) for span in spans])  # One long video should not drown the rest.
        self._chances = weights / weights.sum()
        self._clips: dict[tuple[int, int, int], Future[Clip]] = {}
        self._decoder, self._lock = ThreadPoolExecutor(1), Lock()

    def at(self, seed: int, step: int, rank: int) -> list[Clip]:
        newest = step // STEPS_A_CLIP + 1
        return self.clips(seed, rank, range(max(0, newest + 1 - POOL), newest + 1))

    def clips(self, seed: int, rank: int, numbers: range) -> list[Clip]:
        """Keep only these clips, and decode the next two ahead."""
        keys = [(seed, rank, number) for number in range(numbers.start, numbers.stop + 2)]
        with self._lock:
            self._clips = {key: self._future(key) for key in keys}
            ready = [self._clips[key] for key in keys[:-2]]
        return [clip.result() for clip in ready]

    def clip(self, key: tuple[int, int, int]) -> Clip:
        """The clip of a seed, rank and number, kept or not."""
        return self._future(key).result()

    def _future(self, key: tuple[int, int, int]) -> Future[Clip]:
        return self._clips.get(key) or self._decoder.submit(self._read, key)

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)

    def _read(self, key: tuple[int, int, int]) -> Clip:
        random = np.random.default_rng(key)
        for _ in range(50):
            video, frames = self._spans[random.choice(len(self._spans), p=self._chances)]
            gap = int(random.integers(1, np.clip((len(frames) - 1) // (FRAMES - 1), 1, LONGEST_GAP) + 1))
            start = int(random.integers(max(1, len(frames) - gap * (FRAMES - 1))))
            try:
                return read_clip(video, [frames[min(start + gap * t, len(frames) - 1)] for t in range(FRAMES)])
            except VosError as error:
                fault = self.faults[str(video.path)] = error
        raise fault
