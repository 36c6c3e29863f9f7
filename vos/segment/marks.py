"""One clicked or boxed fruit, given from Python."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Mark:
    """One click or box: `Mark((412, 230))`, `Mark((90, 40, 130, 85), "row7/120", "ripe")`."""

    xy: Sequence[float]
    """(x, y), or (left, top, right, bottom), in the picture's pixels."""
    picture: int | str = 0
    """A position in the first video or folder of photos, a photo's name, or `video/position`."""
    label: str = ""
    """Its class. A click of the class `background` shows what is not fruit."""
