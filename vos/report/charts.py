"""Histograms laid out for inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vos.report.views import Colour

HEIGHT, LEFT, TOP, BOTTOM = 150, 30, 8, 116
RIGHT_MARGIN = 12


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    label: str


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    width: int
    bars: list[Bar]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def hex_colour(colour: ArrayLike) -> str:
    return "#" + bytes(np.asarray(colour).round().astype(np.uint8)).hex()


def histogram(
    title: str, axis: str, values: ArrayLike, colours: Sequence[Colour], *, stack: bool, width: int, bins: int
) -> Chart:
    """About `bins` bars on round edges. Each value has a colour: bars are stacked by it, or else take their mean."""
    numbers, shades = np.asarray(values, float), np.array(colours)
    step = _round_step(max(np.ptp(numbers), 0.1 * np.abs(numbers).max()) / bins or 1)
    slots = np.floor(numbers / step + 1e-9).astype(int)
    first, end = int(slots.min()), int(slots.max()) + 1
    spare = max(0, bins // 3 - (end - first))  # A few bars alone would each be very wide.
    first -= (before := min(spare // 2, first) if first >= 0 else spare // 2)
    end += spare - before
    tallest = int(np.bincount(slots - first).max())
    rise = max(1, int(_round_step(tallest / 4)))
    top = -(-tallest // rise) * rise
    across, up = (width - LEFT - RIGHT_MARGIN) / (end - first), (BOTTOM - TOP) / top
    bars = []
    for slot in np.unique(slots).tolist():
        inside, level = shades[slots == slot], 0
        parts = (
            zip(*np.unique(inside, axis=0, return_counts=True), strict=True)
            if stack
            else [(inside.mean(0), len(inside))]
        )
        for shade, number in parts:
            level += number
            place = LEFT + (slot - first) * across + 0.5, BOTTOM - level * up, across - 1, number * up
            x, y, wide, tall = (round(float(side), 1) for side in place)
            bars.append(Bar(x, y, wide, tall, hex_colour(shade), f"{slot * step:g} to {(slot + 1) * step:g}: {number}"))
    gap = max(step, _round_step((end - first) * step / (width / 55)))
    marks = np.arange(np.ceil(first * step / gap - 1e-9), np.floor(end * step / gap + 1e-9) + 1) * gap + 0.0
    x_ticks = [(round(LEFT + (mark / step - first) * across, 1), f"{mark:g}") for mark in marks.tolist()]
    y_ticks = [(round(BOTTOM - level * up, 1), str(level)) for level in range(0, top + 1, rise)]
    return Chart(title, axis, width, bars, x_ticks, y_ticks)


def _round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least))
