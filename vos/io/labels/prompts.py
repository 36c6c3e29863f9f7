"""Objects marked only by clicks or a box."""

from dataclasses import dataclass

from vos.core.types import Mask

Point = tuple[float, float]
"""A pixel's x and y."""


@dataclass(frozen=True)
class Prompt:
    """One object that is yet to be outlined."""

    id: int
    points: tuple[Point, ...] = ()
    box: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom edges."""


@dataclass(frozen=True)
class Marks:
    """All that the user marked on one frame."""

    outlined: Mask
    prompts: tuple[Prompt, ...] = ()
    background: tuple[Point, ...] = ()
