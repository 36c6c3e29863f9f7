"""What a click, a box or a brush stroke does to a frame's marks."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, StringConstraints

from vos.core.errors import VosError
from vos.core.types import Mask, Size
from vos.pipeline.marks import FRUIT, FrameMarks, MarkFolder, Stored
from vos.pipeline.outlining import Outline
from vos.vision.outline import Pixels, Point, without_specks

_UNDO_STEPS = 500
_NO_PLACE = "no place was given", "Click on the picture."
Coordinate = Annotated[FiniteFloat, Field(ge=-1e5, le=1e5)]


class StaleMarks(VosError):
    """The frame's marks are no longer those that the edit was made on."""


class MarkEdit(BaseModel):
    """One step of labelling. Without an `id`, `outline` and `paint` start a new object."""

    action: Literal["outline", "add", "cut", "paint", "erase", "delete", "name", "background", "restore"]
    version: str
    """That of the marks that the user saw."""
    id: Annotated[int, Field(ge=1, le=65535)] | None = None
    points: list[tuple[Coordinate, Coordinate]] = []
    """A click, a box's two corners, or the path of a stroke."""
    radius: Annotated[float, Field(gt=0, le=2000)] = 4
    class_name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=60)] = ""
    to: str = ""
    """The version to restore."""


class Edited(NamedTuple):
    id: int | None
    version: str


class Marking:
    """Edits one video's marks, saving each step at once. Any version that it has seen can be restored."""

    def __init__(self, folder: MarkFolder, followed: Callable[[int], Mask | None]) -> None:
        self.folder, self._followed = folder, followed
        self._history: OrderedDict[tuple[int, str], Stored] = OrderedDict()
        self._lock = Lock()

    def shown(self, frame: int) -> tuple[FrameMarks, Mask]:
        """The frame's marks, and the mask to show: those marks over the tracked masks of the other objects."""
        marks, followed = self.folder.load(frame), self._followed(frame)
        if followed is None:
            return marks, marks.mask
        kept = np.zeros(2**16, np.uint16)
        ids = list(self.folder.followed_at(frame).keys() - marks.classes.keys())
        kept[ids] = ids
        return marks, np.where(marks.mask > 0, marks.mask, kept.take(followed))

    def apply(self, frame: int, edit: MarkEdit, prepare: Callable[[], Outline]) -> Edited:
        """`prepare` is called only for the edits that need an outline."""
        outline = prepare() if edit.action in ("outline", "add", "cut") else None
        with self._lock:
            old, object_id = self.folder.stored(frame), edit.id
            if old.version != edit.version:
                raise StaleMarks("this frame's marks were changed in another tab", "Look at them, and try again.")
            if edit.action == "restore":
                if (new := self._history.get((frame, edit.to))) is None:
                    raise VosError("that step is too long ago to be taken back", "Mend the marks by hand.")
            else:
                if edit.action in ("outline", "paint"):
                    object_id = object_id or self.folder.next_id()
                new = self.folder.encode(frame, self._changed(frame, edit, object_id, outline))
            self.folder.save(frame, new)
            for stored in (old, new):
                self._history[frame, stored.version] = stored
                self._history.move_to_end((frame, stored.version))
            while len(self._history) > _UNDO_STEPS:
                self._history.popitem(last=False)
            return Edited(object_id, new.version)

    def _changed(self, frame: int, edit: MarkEdit, object_id: int | None, outline: Outline | None) -> FrameMarks:
        (marks, shown), size = self.shown(frame), self.folder.video.size
        if edit.action not in ("delete", "name") and not edit.points:
            raise VosError(*_NO_PLACE)
        if edit.action == "background":
            return replace(marks, background=_toggled(marks.background, _clipped(edit.points, size)[0], edit.radius))
        if object_id is None:
            raise VosError("no fruit is selected", "Click on one first.")
        pixels = shown == object_id
        if outline is not None:
            pixels = _outlined(pixels, edit, outline) & ((marks.mask == 0) | (marks.mask == object_id))
            if edit.action != "cut" and not pixels.any():
                raise VosError("nothing new was found there", "Drag a box round the fruit, or use the brush.")
        elif edit.action in ("paint", "erase"):
            stroke = _stroke(edit.points, edit.radius, size)
            pixels = pixels | stroke if edit.action == "paint" else pixels & ~stroke
        elif edit.action == "delete":
            pixels[:] = False
        earlier = self.folder.followed_at(frame - 1)
        known = marks.classes.get(object_id) or earlier.get(object_id)
        name = (edit.class_name if edit.action == "name" else known or edit.class_name) or FRUIT
        if name.lower() == "background":
            raise VosError("'background' names what is not fruit", "Give this kind another name.")
        mask = marks.mask * (marks.mask != object_id)
        mask[pixels] = object_id
        removed = set(marks.removed) - {object_id}
        if object_id in earlier and not pixels.any():
            removed.add(object_id)
        return replace(marks, mask=mask, classes={**marks.classes, object_id: name}, removed=tuple(removed))


def outline_at(outline: Outline, points: Sequence[Point], size: Size) -> Pixels:
    """The object under one point, or in the box that several span."""
    if len(points := _clipped(points, size)) == 1:
        return without_specks(outline(points, [], None))
    (left, top), (right, bottom) = np.min(points, 0).tolist(), np.max(points, 0).tolist()
    return without_specks(outline([], [], (left, top, right + 1, bottom + 1)))


def _outlined(old: Pixels, edit: MarkEdit, outline: Outline) -> Pixels:
    """Adding and cutting change only the piece under the click, so that earlier mending stays."""
    size = old.shape[0], old.shape[1]
    if edit.action == "outline" or not old.any():
        return old if edit.action == "cut" else outline_at(outline, edit.points, size)
    click = _clipped(edit.points, size)[0]
    spot = _stroke([click], edit.radius, size)
    inner = _inner_point(old, click)
    if edit.action == "add":
        return old | _component(outline([inner, click], [], None) & ~old, spot)
    rest = old & ~_component(old & ~outline([inner], [click], None), spot)
    specks = without_specks(old) & ~without_specks(rest)
    return rest & ~specks


def _inner_point(pixels: Pixels, click: Point) -> Point:
    """A positive prompt for the object: far from its edge, and from the click."""
    left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
    part = np.pad(pixels[top : top + height, left : left + width], 1).view(np.uint8)
    depth = cv2.distanceTransform(part, cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = np.mgrid[top : top + height, left : left + width]
    best = np.argmax(depth**2 * np.hypot(x - click[0], y - click[1]))
    return float(x.flat[best]), float(y.flat[best])


def _component(change: Pixels, spot: Pixels) -> Pixels:
    """The spot and its connected component of `change`, after an opening that removes slivers at the old edge."""
    thick = cv2.morphologyEx(change.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) | spot
    _, pieces = cv2.connectedComponents(thick)
    piece = (pieces == pieces.flat[spot.argmax()]).view(np.uint8)
    return spot | (change & (cv2.dilate(piece, np.ones((3, 3), np.uint8)) > 0))


def _stroke(points: Sequence[Point], radius: float, size: Size) -> Pixels:
    path = np.floor([points[0], *points]).astype(np.int32)
    return cv2.polylines(np.zeros(size, np.uint8), [path], False, 1, max(1, round(2 * radius))) > 0


def _clipped(points: Sequence[Point], size: Size) -> list[Point]:
    if not points:
        raise VosError(*_NO_PLACE)
    return [(x, y) for x, y in np.clip(points, 0, (size[1] - 1, size[0] - 1)).round(1).tolist()]


def _toggled(points: tuple[Point, ...], click: Point, radius: float) -> tuple[Point, ...]:
    others = tuple(point for point in points if np.hypot(point[0] - click[0], point[1] - click[1]) > radius)
    return others if len(others) < len(points) else (*points, click)
