"""Review edits and their file. An edit names a fruit by a frame and a box, since ids change from run to run."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from vos.core.errors import VosError
from vos.io.atomic import write_text

FORMAT = 1
SUFFIX = ".edits.json"

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels. The first pixel spans 0 to 1."""


def _has_area(box: Box) -> Box:
    if box[2] <= box[0] or box[3] <= box[1]:
        raise ValueError("a box is left, top, right, bottom, with right above left and bottom above top")
    return box


_Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
_Box = Annotated[tuple[_Pixel, _Pixel, _Pixel, _Pixel], AfterValidator(_has_area)]
_Frame = Annotated[int, Field(ge=0, lt=2**31)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, defer_build=True)


class Anchor(_Entry):
    """Where a fruit shows: `Anchor(frame=120, box=(410, 96, 452, 140))`."""

    frame: _Frame
    box: _Box
    id: int | None = None
    """Its id when the edit was made. It only decides between fruit that fit the box equally well."""
    beside: _Box | None = None
    """The box of another fruit that overlapped it. A fruit that fits this box better is not the one meant."""

    def __str__(self) -> str:
        left, top, right, bottom = self.box
        return f"{(left + right) / 2:.0f},{(top + bottom) / 2:.0f} on frame {self.frame}"


class Edit(_Entry):
    """One correction to a count: `Edit(action="delete", fruit=anchor)`."""

    action: Literal["delete", "merge", "split", "add"]
    fruit: Anchor
    other: Anchor | None = None
    """For a merge, the fruit that joins `fruit`. For a split, the same track after the cut."""
    frame: _Frame | None = None
    """For a split, the new fruit's first frame."""
    outline: Annotated[tuple[tuple[_Pixel, _Pixel], ...], Field(min_length=3)] | None = None
    """For an added fruit, its corners as x, y. Without them it is the ellipse in its box."""
    class_name: str | None = Field(None, alias="class")
    video: str | None = None
    """The start of the video's digest, so that the edit is not made on other footage of the same name."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.other is None) == (self.action in ("merge", "split")):
            raise ValueError("a merge or a split needs 'other', and no other edit takes it")
        if (self.frame is None) == (self.action == "split"):
            raise ValueError("a split needs 'frame', and no other edit takes it")
        if self.other and self.frame is not None and not self.fruit.frame < self.frame <= self.other.frame:
            raise ValueError("a split's 'fruit' must be before its 'frame', and 'other' must not")
        return self


def make_edit(values: object, path: Path | None = None, name: str = "the edit") -> Edit:
    """An `Edit` from plain values, or a `VosError` that says what is wrong with them."""
    try:
        return Edit.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"] if isinstance(part, str))
        problem = f"{name} is not valid ({where}{fault['msg'].removeprefix('Value error, ')})"
        raise VosError(problem, "Mend it as docs/report.md shows.", path=path) from error


def read_edits(path: Path) -> list[Edit]:
    """The edits in a file, in order. There are none if it does not exist."""
    if not path.exists():
        return []
    remedy = "Mend it as docs/report.md shows, or delete it to drop every edit."
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise VosError(f"is not JSON ({error})", remedy, path=path) from error
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
        raise VosError("was written by a newer release", "Upgrade citrus-vos.", path=path)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT or not isinstance(stored.get("edits"), list):
        raise VosError(f'needs "format": {FORMAT} and a list of "edits"', remedy, path=path)
    return [make_edit(values, path, f"edit {number}") for number, values in enumerate(stored["edits"], 1)]


def write_edits(path: Path, edits: Sequence[Edit]) -> None:
    """One edit a line, so that the file reads and compares well."""
    lines = ",\n".join(f"  {edit.model_dump_json(by_alias=True, exclude_none=True)}" for edit in edits)
    write_text(path, f'{{"format": {FORMAT}, "edits": [\n{lines}\n]}}\n')
