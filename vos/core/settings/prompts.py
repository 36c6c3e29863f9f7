"""Clicks and boxes given by flag, file or keyword."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationInfo, field_validator

from vos.core.errors import VosError
from vos.core.settings.base import Settings

_FORMS = {"click": ("X,Y", "120,85"), "box": ("LEFT,TOP,RIGHT,BOTTOM", "100,60,150,110")}
_NUMBER = r"\s*-?\d+(?:\.\d*)?\s*"


class PromptSettings(Settings):
    """Objects that are pointed at rather than outlined. In Python and TOML, each may be a list of its numbers."""

    click: tuple[str, ...] = ()
    """X,Y or X,Y@FRAME: a pixel on one object, counted from the top left. Give one for each object."""
    box: tuple[str, ...] = ()
    """LEFT,TOP,RIGHT,BOTTOM, with @FRAME if not 0: a box round one object."""
    prompt_model: str | None = None
    """The SAM 2.1 name or folder that outlines clicks and boxes. By default, the sam2 preset's."""

    @field_validator("click", "box", mode="before")
    @classmethod
    def _parse_prompts(cls, given: Any, info: ValidationInfo) -> tuple[str, ...]:
        form, example = _FORMS[str(info.field_name)]
        count = form.count(",") + 1
        items = [given] if isinstance(given, str) or not _is_list(given) else list(given)
        if items and not any(isinstance(item, str) or _is_list(item) for item in items):
            items = [items]  # a single one, not in a list
        words = []
        for item in items:
            if _is_list(item):
                numbers = [str(number) for number in item]
                item = "@".join([",".join(numbers[:count]), *(frame.removesuffix(".0") for frame in numbers[count:])])
            if not re.fullmatch(",".join([_NUMBER] * count) + r"(@\s*\d+\s*)?", str(item)):
                remedy = f"Write, for example, --{info.field_name} {example} or --{info.field_name} {example}@40."
                raise VosError(f"the {info.field_name} '{item}' is not {form} or {form}@FRAME", remedy)
            words.append(item)
        return tuple(words)

    @property
    def has_prompts(self) -> bool:
        return bool(self.click or self.box)

    def prompts(self) -> Iterator[tuple[int, tuple[float, ...]]]:
        """Each click and then each box, as its frame's position and its coordinates."""
        for word in self.click + self.box:
            place, _, frame = word.partition("@")
            yield int(frame or 0), tuple(map(float, place.split(",")))


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)
