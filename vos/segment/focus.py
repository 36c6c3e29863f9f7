"""Scales each picture until its fruit look as large to the network as they did in training."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from vos.core.types import Frame
from vos.segment.instances import FruitMaps
from vos.segment.network import CELL

SMALLEST, LARGEST = 0.64, 1.3
"""Fruit that seem within these factors of their usual size are left alone. Enlarging is slow, and blurs."""
GAIN = 1.4
"""The network understates sizes far from those it knows, so a correction is raised to this power."""
STEP = math.sqrt(2)
"""Scales are powers of this, so that neighbouring frames of a video mostly share one."""
LEAST_STEPS, MOST_STEPS = -3, 5
MOST_PIXELS = 16_000_000
"""No picture is enlarged beyond this."""
LOOKS = 2
GLANCE, PLAINLY_LARGE = 640, 1.45
"""The side of a glance in the network's pixels, and the factor of the usual size from which it is believed."""
FAINT, FEWEST_FRUIT = 0.15, 1.5
"""Lower centres say nothing about size, and nor do fewer fruit."""


def seen_size(maps: FruitMaps) -> float | None:
    """The fruit's mean width in typical widths, as the network sees it. None if it sees too few to tell."""
    if maps.centres is None or maps.sizes is None:
        return None
    weights = maps.centres[central := maps.centres > FAINT]
    widths = maps.sizes[central]
    # `cell_targets` gives a fruit's peak a mass that grows with its width.
    cells = maps.fruit_size * maps.centres.shape[0] / maps.probability.shape[0]
    fruit = float((weights / math.e**widths).sum()) / (2 * math.pi * (cells / 6) ** 2)
    return math.exp(float(weights @ widths / weights.sum())) if fruit >= FEWEST_FRUIT else None


def middle(frame: Frame, scale: float) -> Frame | None:
    """The part of a large frame that is worth a glance before the whole, which the network would see at `scale`."""
    (height, width), side = frame.shape[:2], round(GLANCE / scale)
    return None if height * width < 3 * side**2 else _crop(frame, side)


def _crop(picture: NDArray[Any], side: int) -> NDArray[Any]:
    top, left = (max(length - side, 0) // 2 for length in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def may_be_large(maps: FruitMaps, usual: float) -> bool:
    """Whether the `middle` of a whole frame's maps comes anywhere near the size from which a glance is believed."""
    if maps.centres is None or maps.sizes is None:
        return False
    centres, sizes = (_crop(cells, GLANCE // CELL) for cells in (maps.centres, maps.sizes))
    weights = centres[central := centres > FAINT]
    return float(weights @ sizes[central]) > math.log(0.8 * PLAINLY_LARGE * usual) * float(weights.sum())


def size_at_a_glance(part: FruitMaps, usual: float) -> float:
    """The fruit size to start from: another than the model's only if a part of the frame plainly shows large fruit."""
    seen = seen_size(part)
    return part.fruit_size * ((seen / usual) ** GAIN if seen and seen > PLAINLY_LARGE * usual else 1)


def refocus(
    look: Callable[[float], FruitMaps], fruit_size: float, start: float, usual: float, least: float
) -> FruitMaps:
    """The best `look` at a frame, which takes the fruit size to assume: first `start`, or else the model's own.

    `usual` and `least` are the median and the smallest `seen_size` of the training pictures.
    """
    steps = _rung(math.log(start / fruit_size, STEP))
    maps = look(fruit_size * STEP**steps)
    if (seen := seen_size(maps)) is None and steps:
        maps, steps = look(fruit_size), 0
        seen = seen_size(maps)
    for _ in range(LOOKS):
        if seen is None or maps.centres is None or min(SMALLEST * usual, 0.9 * least) < seen < LARGEST * usual:
            break
        wanted = _rung(steps + GAIN * math.log(seen / usual, STEP))
        pixels = CELL**2 * maps.centres.size * STEP ** (2 * (steps - wanted))
        if wanted == steps or (wanted < steps and pixels > MOST_PIXELS):
            break
        again = look(fruit_size * STEP**wanted)
        if (seen := seen_size(again)) is not None:
            maps, steps = again, wanted
    return maps


def _rung(steps: float) -> int:
    return min(max(round(steps), LEAST_STEPS), MOST_STEPS)
