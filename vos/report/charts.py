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
    bin_of = np.floor(numbers / step + 1e-9).astype(int)
    first, end = int(bin_of.min()), int(bin_of.max()) + 1
    padding = max(0, bins // 3 - (end - first))  # A few bars alone would each be very wide.
    first -= (before := min(padding // 2, first) if first >= 0 else padding // 2)
    end += padding - before
    tallest = int(np.bincount(bin_of - first).max())
    y_step = max(1, int(_round_step(tallest / 4)))
    top = -(-tallest // y_step) * y_step
    x_scale, y_scale = (width - LEFT - RIGHT_MARGIN) / (end - first), (BOTTOM - TOP) / top
    bars = []
    for slot in np.unique(bin_of).tolist():
        inside, level = shades[bin_of == slot], 0
        parts = (
            zip(*np.unique(inside, axis=0, return_counts=True), strict=True)
            if stack
            else [(inside.mean(0), len(inside))]
        )
        for shade, number in parts:
            level += number
            place = LEFT + (slot - first) * x_scale + 0.5, BOTTOM - level * y_scale, x_scale - 1, number * y_scale
            x, y, wide, tall = (round(float(side), 1) for side in place)
            bars.append(Bar(x, y, wide, tall, hex_colour(shade), f"{slot * step:g} to {(slot + 1) * step:g}: {number}"))
    x_step = max(step, _round_step((end - first) * step / (width / 55)))
    ticks = np.arange(np.ceil(first * step / x_step - 1e-9), np.floor(end * step / x_step + 1e-9) + 1) * x_step + 0.0
    x_ticks = [(round(LEFT + (tick / step - first) * x_scale, 1), f"{tick:g}") for tick in ticks.tolist()]
    y_ticks = [(round(BOTTOM - level * y_scale, 1), str(level)) for level in range(0, top + 1, y_step)]
    return Chart(title, axis, width, bars, x_ticks, y_ticks)


def _round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least))
