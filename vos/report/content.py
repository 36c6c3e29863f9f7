"""What the grower's report says, before it is laid out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vos.report.calibration import Calibration, Estimate
from vos.report.charts import hex_colour
from vos.report.replay import Outcome
from vos.report.revised import Revised
from vos.report.views import Appearance, Colour, hue_angles

Table = tuple[list[str], list[list[object]]]


@dataclass(frozen=True)
class MeasuredFruit:
    id: int
    class_name: str
    seconds: float
    """When it is first seen."""
    row_position: float | None
    """As in the tracks table, in picture widths. It may fall as the camera walks on."""
    diameter: float
    """In the report's unit."""
    seen: float | None
    """The share of its outline that showed; None for a box."""
    colour: Colour | None
    hue: float | None
    """The CIELAB hue angle in degrees: about 30 is red, 60 orange, 90 yellow and 120 green."""
    crop: bytes | None

    @property
    def is_rough(self) -> bool:
        """With under half of the outline to go by, a diameter is too unsure for the distributions."""
        return self.seen is not None and self.seen < 0.5


@dataclass(frozen=True)
class VideoCount:
    name: str
    fruit: list[MeasuredFruit]
    """In their order along the row."""
    distances: list[float] | None
    """Each fruit's distance from the first, in picture widths. None where the tracks table gives no places."""
    outcomes: list[Outcome]

    @cached_property
    def classes(self) -> Counter[str]:
        return Counter(fruit.class_name for fruit in self.fruit)


def video_count(name: str, revised: Revised, appearances: Mapping[int, Appearance], scale: float) -> VideoCount:
    """One video's fruit, measured and sorted along the row. `scale` is the report's unit per pixel."""
    coloured = {key: look.colour for key, look in appearances.items() if look.colour}
    hues = dict(zip(coloured, hue_angles(list(coloured.values())), strict=True))
    fruit = []
    for key in revised.fruit.keys() & appearances.keys():
        first, look = revised.replay.rows[revised.replay.tracks[key][0]], appearances[key]
        seconds = float(first["seconds"])
        seconds = seconds if seconds == seconds else float(first["frame"]) / revised.replay.table.fps
        place = float(cell) if (cell := revised.fruit[key].get("row_position")) else None
        details = look.diameter * scale, look.seen, look.colour, hues.get(key), look.crop
        fruit.append(MeasuredFruit(key, revised.class_of(key), seconds, place, *details))
    fruit.sort(key=lambda each: (each.seconds, each.id))
    places = np.array([each.row_position for each in fruit], float)
    if not fruit or np.isnan(places).any():
        return VideoCount(name, fruit, None, revised.replay.outcomes)
    if (places - places.mean()) @ [each.seconds for each in fruit] < -1e-9:
        places = -places  # The row starts where the filming does.
    order = np.argsort(places, kind="stable")
    return VideoCount(name, [fruit[k] for k in order], (places - places.min())[order].tolist(), revised.replay.outcomes)


@dataclass(frozen=True)
class Content:
    title: str
    videos: Sequence[VideoCount]
    hand_counts: Mapping[str, int]
    """By video."""
    mm_per_pixel: float | None
    warnings: Sequence[str]

    @property
    def unit(self) -> str:
        return "mm" if self.mm_per_pixel else "px"

    @cached_property
    def fruit(self) -> list[MeasuredFruit]:
        return [fruit for video in self.videos for fruit in video.fruit]

    @cached_property
    def classes(self) -> list[str]:
        """Empty if the fruit have none."""
        names = sorted({fruit.class_name for fruit in self.fruit})
        return names if any(names) else []

    @cached_property
    def calibration(self) -> Calibration | None:
        known = [video for video in self.videos if video.name in self.hand_counts]
        seen = [len(video.fruit) for video in known]
        return Calibration(seen, [self.hand_counts[video.name] for video in known]) if sum(seen) else None

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """By name, for the videos that were not counted by hand."""
        others = [video for video in self.videos if video.name not in self.hand_counts]
        return {video.name: fit.estimate([len(video.fruit)]) for video in others if (fit := self.calibration)}

    @cached_property
    def total(self) -> Estimate | None:
        """The hand counts plus the estimate for all the others."""
        if not self.calibration:
            return None
        known = sum(self.calibration.actual)
        if not self.estimates:
            return Estimate(known, None, None)
        rest = self.calibration.estimate([len(video.fruit) for video in self.videos if video.name in self.estimates])
        return Estimate._make(None if number is None else known + number for number in rest)

    def counts_table(self) -> Table:
        """A row a video."""
        header = ["video", "fruit", *(f"class {name}" for name in self.classes)]
        header += ["hand_count", "estimate", "estimate_low", "estimate_high"]
        rows: list[list[object]] = []
        for video in self.videos:
            estimate = self.estimates.get(video.name, (None,) * 3)
            by_class = (video.classes[name] for name in self.classes)
            rows.append([video.name, len(video.fruit), *by_class, self.hand_counts.get(video.name), *estimate])
        return header, rows

    def fruit_table(self) -> Table:
        """A row a fruit."""
        header = ["video", "id", "class", "seconds", "row_position"]
        header += [f"diameter_{self.unit}", "outline_seen", "colour", "hue"]
        return header, list(self._fruit_rows())

    def _fruit_rows(self) -> Iterator[list[object]]:
        for video in self.videos:
            for fruit in sorted(video.fruit, key=lambda fruit: fruit.id):
                where = round(fruit.seconds, 3), fruit.row_position
                colour = fruit.colour and hex_colour(fruit.colour), None if fruit.hue is None else round(fruit.hue)
                size = round(fruit.diameter, 1), fruit.seen and round(fruit.seen, 2)
                yield [video.name, fruit.id, fruit.class_name, *where, *size, *colour]
