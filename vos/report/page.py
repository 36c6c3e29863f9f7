"""The grower's report as one self-contained HTML page. It holds no script."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from itertools import cycle

import numpy as np
from jinja2 import Environment, StrictUndefined

from vos.report import charts
from vos.report.calibration import LEVEL
from vos.report.charts import Chart, hex_colour, histogram
from vos.report.content import Content, MeasuredFruit, VideoCount
from vos.report.views import CROP_SIDE, Colour, shrink_crop

MAX_CROPS = 3000
"""With more fruit than this, an even sample is pictured, so the page stays near 5 MB."""
_MAX_LARGE_CROPS, _SMALL_SIDE = 400, 56
_HALF_WIDTH, _FULL_WIDTH = 350, 720
_GREEN = 47, 111, 79
_CLASS_COLOURS = (38, 84, 138), (124, 178, 219), (126, 92, 166), (150, 156, 160), (214, 150, 190), (40, 44, 48)
"""No red, orange or green, which would seem to mean ripe or unripe."""


def render_page(content: Content) -> str:
    palette = dict(zip(content.classes, cycle(_CLASS_COLOURS), strict=False)) or {"": _GREEN}
    stride = -(-len(content.fruit) // MAX_CROPS) or 1
    side = CROP_SIDE if len(content.fruit) <= _MAX_LARGE_CROPS else _SMALL_SIDE

    def picture(crop: bytes) -> str:
        return "data:image/jpeg;base64," + b64encode(crop if side == CROP_SIDE else shrink_crop(crop, side)).decode()

    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template.filters |= {"picture": picture, "hex": hex_colour, "sizes": _sizes, "thousands": "{:,}".format}
    return template.from_string(files("vos.report").joinpath("page.html").read_text(encoding="utf-8")).render(
        report=content,
        palette=palette,
        stride=stride,
        small=side != CROP_SIDE,
        level=round(100 * LEVEL),
        layout=charts,
        distributions=lambda fruit: _distributions(fruit, content.unit, palette),
        along_row=lambda video: _along_row(video, palette),
    )


def _sized(fruit: Sequence[MeasuredFruit]) -> Sequence[MeasuredFruit]:
    return [each for each in fruit if not each.is_rough] or fruit


def _sizes(fruit: Sequence[MeasuredFruit]) -> list[str]:
    """The diameters' lower quartile, median and upper quartile."""
    return [f"{value:.0f}" for value in np.percentile([each.diameter for each in _sized(fruit)], [25, 50, 75])]


def _distributions(fruit: Sequence[MeasuredFruit], unit: str, palette: dict[str, Colour]) -> list[Chart]:
    sized, bins = _sized(fruit), min(30, 8 + round(len(fruit) ** 0.5))
    title = "Size" if len(sized) == len(fruit) else f"Size of the {len(sized):,} that show well"
    by_class, diameters = [palette[each.class_name] for each in sized], [each.diameter for each in sized]
    made = [histogram(title, f"diameter, {unit}", diameters, by_class, stack=True, width=_HALF_WIDTH, bins=bins)]
    if colours := [each.colour for each in fruit if each.colour]:
        hues, axis = [each.hue or 0 for each in fruit if each.colour], "hue angle: 30° red, 60° orange, 120° green"
        made.append(histogram("Colour", axis, hues, colours, stack=False, width=_HALF_WIDTH, bins=bins))
    return made


def _along_row(video: VideoCount, palette: dict[str, Colour]) -> Chart:
    if video.distances:
        title, axis, values = "Fruit along the row", "distance from the start, in picture widths", video.distances
    else:
        title, axis, values = "Fruit as they come into view", "seconds", [fruit.seconds for fruit in video.fruit]
    colours = [palette[fruit.class_name] for fruit in video.fruit]
    return histogram(title, axis, values, colours, stack=True, width=_FULL_WIDTH, bins=min(80, 16 + len(values) // 5))
