"""Finds the frame of a video that a picture shows, although it was scaled or compressed again."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vos.core.types import Frame

_SIDE = 64
_SAME, _ALIKE = 0.03, 0.25
"""Distances, as shares of a picture's contrast: saving it again stays under the first, and other scenes exceed 0.4."""


class Match(NamedTuple):
    distance: float
    position: int


def find_frames(
    pictures: Iterable[Frame],
    guesses: Sequence[int | None],
    read: Callable[[Sequence[int]], Iterable[Frame]],
    length: int,
    size: tuple[int, int],
    *,
    anywhere: bool,
) -> list[Match | None]:
    """Each picture's frame, or None, among `length` frames of (H, W) `size`. Of equal frames, the guessed one wins.

    Each guess and its neighbours are read first. All frames are read only for a picture that is not the same as one
    of those and, without `anywhere`, is at least alike.
    """
    side = int(np.clip(min(size) // 4, 1, _SIDE))  # Each cell averages away the noise of compression.
    wanted = np.stack([_thumbnail(picture, side) for picture in pictures])  # (N, pixels, 3)
    contrast = np.sqrt(wanted.var(1).mean(1))
    best = [Match(np.inf, 0)] * len(wanted)

    def compare(positions: Sequence[int], which: Callable[[int], list[int]]) -> None:
        for position, frame in zip(positions, read(positions), strict=True):
            chosen = which(position)
            difference = wanted[chosen] - _thumbnail(frame, side)
            # Decoders disagree a little on overall colour, so that counts for less than the pattern.
            distances = np.sqrt(difference.var(1).mean(1)) + np.abs(difference.mean(1)).mean(1) / 4
            for at, distance in zip(chosen, distances.tolist(), strict=True):
                best[at] = min(
                    best[at], Match(distance * 0.85 - 0.01 if position == guesses[at] else distance, position)
                )

    near: dict[int, list[int]] = {}
    for at, guess in enumerate(guesses):
        for position in () if guess is None else range(max(guess - 1, 0), min(guess + 2, length)):
            near.setdefault(position, []).append(at)
    compare(sorted(near), near.__getitem__)
    same, alike = _SAME * contrast + 0.5, _ALIKE * contrast + 2
    unsure = [at for at, (gap, _) in enumerate(best) if gap > same[at] and (anywhere or gap <= alike[at])]
    if unsure:
        compare(range(length), lambda _: unsure)
    return [match if match.distance <= limit else None for match, limit in zip(best, alike, strict=True)]


def _thumbnail(frame: Frame, side: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(frame).resize((side, side), Image.Resampling.BOX), np.float32).reshape(-1, 3)
