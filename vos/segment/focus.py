"""Scales each picture until its fruit look as large to the network as they did in training."""

import math
from collections.abc import Callable

from vos.segment.instances import FruitMaps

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
FAINT, FEWEST_FRUIT = 0.15, 1.5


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


def refocus(first: FruitMaps, usual: float, least: float, look: Callable[[float], FruitMaps]) -> FruitMaps:
    """`first`, or a better `look` at the frame with another fruit size.

    `usual` and `least` are the median and the smallest `seen_size` of the training pictures.
    """
    maps, steps, smallest = first, 0, min(SMALLEST * usual, 0.9 * least)
    for _ in range(LOOKS):
        seen = seen_size(maps)
        if seen is None or maps.centres is None or smallest < seen < LARGEST * usual:
            break
        wanted = min(max(steps + round(GAIN * math.log(seen / usual, STEP)), LEAST_STEPS), MOST_STEPS)
        if wanted == steps or (wanted < steps and 4 * maps.centres.size * STEP ** (2 * (steps - wanted)) > MOST_PIXELS):
            break
        again = look(first.fruit_size * STEP**wanted)
        if seen_size(again) is None:
            break
        maps, steps = again, wanted
    return maps
