"""Test-time scale search: resizes a picture until its fruit look as large to the network as they did in training."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from vos.core.types import Frame
from vos.segment.instances import FruitMaps
from vos.segment.network import CELL

SMALLEST, LARGEST = 0.64, 1.3
"""Pictures whose fruit seem within these factors of the training size are not resized. Enlarging is slow, and blurs."""
GAIN = 1.4
"""The network understates sizes far from those it knows, so a correction is raised to this power."""
STEP = math.sqrt(2)
"""Scales are powers of this, so that neighbouring frames of a video mostly share one."""
LEAST_STEPS, MOST_STEPS = -3, 5
MOST_PIXELS = 16_000_000
"""No picture is enlarged beyond this."""
MOST_RESCALES = 2
PREVIEW = 640
"""The side, in the network's pixels, of the centre crop that is run before a large frame."""
CLEARLY_LARGE = 1.45
"""The factor of the training size from which a preview sets the first scale."""
LEAST_CENTRE, FEWEST_FRUIT = 0.15, 1.5
"""Size is estimated from centres above this height, and only if they add up to this many fruit."""


def apparent_size(maps: FruitMaps) -> float | None:
    """The mean predicted width of the fruit, as a factor of `maps.fruit_size`. None if there are too few to tell."""
    if maps.centres is None or maps.sizes is None:
        return None
    weights = maps.centres[central := maps.centres > LEAST_CENTRE]
    widths = maps.sizes[central]
    # `cell_targets` gives a fruit's peak a mass that grows with its width.
    cells = maps.fruit_size * maps.centres.shape[0] / maps.probability.shape[0]
    fruit = float((weights / math.e**widths).sum()) / (2 * math.pi * (cells / 6) ** 2)
    return math.exp(float(weights @ widths / weights.sum())) if fruit >= FEWEST_FRUIT else None


def preview_crop(frame: Frame, scale: float) -> Frame | None:
    """The centre of a frame that the network would see at `scale`. None if the whole frame costs little more."""
    (height, width), side = frame.shape[:2], round(PREVIEW / scale)
    return None if height * width < 3 * side**2 else _centre_crop(frame, side)


def size_from_preview(preview: FruitMaps, usual: float) -> float:
    """The fruit size to start from, in pixels: the model's own, unless the preview shows clearly larger fruit."""
    seen = apparent_size(preview)
    return preview.fruit_size * ((seen / usual) ** GAIN if seen and seen > CLEARLY_LARGE * usual else 1)


def may_be_large(maps: FruitMaps, usual: float) -> bool:
    """Whether a preview could find clearly larger fruit, judged with a margin from the whole frame's maps."""
    if maps.centres is None or maps.sizes is None:
        return False
    centres, sizes = (_centre_crop(cells, PREVIEW // CELL) for cells in (maps.centres, maps.sizes))
    weights = centres[central := centres > LEAST_CENTRE]
    return float(weights @ sizes[central]) > math.log(0.8 * CLEARLY_LARGE * usual) * float(weights.sum())


def search_scale(
    run: Callable[[float], FruitMaps], fruit_size: float, start: float, usual: float, least: float
) -> FruitMaps:
    """A frame's maps at the scale where its fruit seem of the training size.

    `run` applies the network, given the fruit size to assume. The search begins at `start`, and falls back to the
    model's `fruit_size`. `usual` and `least` are the median and the smallest `apparent_size` of the training pictures.
    """
    steps = _round_steps(math.log(start / fruit_size, STEP))
    maps = run(fruit_size * STEP**steps)
    if (seen := apparent_size(maps)) is None and steps:
        maps, steps = run(fruit_size), 0
        seen = apparent_size(maps)
    for _ in range(MOST_RESCALES):
        if seen is None or maps.centres is None or min(SMALLEST * usual, 0.9 * least) < seen < LARGEST * usual:
            break
        wanted = _round_steps(steps + GAIN * math.log(seen / usual, STEP))
        pixels = CELL**2 * maps.centres.size * STEP ** (2 * (steps - wanted))
        if wanted == steps or (wanted < steps and pixels > MOST_PIXELS):
            break
        again = run(fruit_size * STEP**wanted)
        if (seen := apparent_size(again)) is not None:
            maps, steps = again, wanted
    return maps


def _round_steps(steps: float) -> int:
    return min(max(round(steps), LEAST_STEPS), MOST_STEPS)


def _centre_crop(picture: NDArray[Any], side: int) -> NDArray[Any]:
    top, left = (max(length - side, 0) // 2 for length in picture.shape[:2])
    return picture[top : top + side, left : left + side]
