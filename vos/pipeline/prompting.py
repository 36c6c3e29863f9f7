"""From what the user marked (outlines, points and boxes, in files or typed) to masks, for any tracker."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.settings.base import Device
from vos.core.settings.job import JobSettings
from vos.core.types import Frame, Mask, PathArg, Size
from vos.io.digest import digest_model
from vos.io.images import as_frame
from vos.io.labels import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.prompts import Marks, Prompt
from vos.io.labels.shapes import Shape
from vos.io.masks.ids import as_ids
from vos.io.video import Video
from vos.nn.device import Compute
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.prompts import outline
from vos.vision.regions import measure_regions


@takes_paths
def first_mask(
    frame: Frame,
    *,
    click: ArrayLike = (),
    box: ArrayLike = (),
    prompt_model: PathArg | None = None,
    device: Device | None = None,
) -> Mask:
    """Outline an object at each (x, y) click and in each (left, top, right, bottom) box, numbered from 1 in that order.

        mask = vos.first_mask(video[0], click=[(412, 230), (590, 118)])

    `frame` is (H, W, 3) uint8 RGB, and places are in its pixels. Returns (H, W) ids, which can start any preset. It
    needs the sam2 extra.
    """
    settings = JobSettings.load(click=click, box=box, prompt_model=prompt_model, device=device)
    frame = as_frame(frame)
    size = frame.shape[0], frame.shape[1]
    places = dict.fromkeys(place for _, place in settings.prompts())
    prompts = tuple(_prompt(number, place, size) for number, place in enumerate(places, 1))
    if not prompts:
        raise VosError("no click or box was given", "Pass, for example, click=[(120, 85)].")
    return _outline(frame, Marks(np.zeros(size, np.uint8), prompts), settings)


class MarkedMasks(Mapping[int, Mask]):
    """A video's labels, clicks and boxes as masks, drawn on demand, since a long video may have hundreds."""

    def __init__(self, video: Video, labels: Mapping[int, ImageLabels], settings: JobSettings) -> None:
        self._video, self._labels, self._settings = video, labels, settings
        self._typed: dict[int, tuple[Prompt, ...]] = {}
        self._packed: dict[int, bytes] = {}
        if typed := dict.fromkeys(settings.prompts()):  # One given twice counts once.
            taken = [found.mask(video.size, instances=settings.instances).max() for found in labels.values()]
            for number, (frame, place) in enumerate(typed, int(max(taken, default=0)) + 1):
                self._typed[frame] = *self._typed.get(frame, ()), _prompt(number, place, video.size)
        self._frames = dict.fromkeys(sorted({*labels, *self._typed}))

    def __getitem__(self, frame: int) -> Mask:
        if frame not in self._packed:
            marks = self._marks(frame)
            if not marks.prompts:
                return marks.outlined
            # Outlining takes seconds, and each mask is asked for several times.
            mask = _outline(self._video[frame], marks, self._settings)
            self._packed[frame] = zlib.compress(mask.astype(np.uint16).tobytes())
        return as_ids(np.frombuffer(zlib.decompress(self._packed[frame]), np.uint16).reshape(self._video.size).copy())

    def fingerprint(self, frame: int) -> bytes:
        """A frame's labels and prompts as bytes. SAM 2's outlines are left out, since they differ between devices."""
        marks = self._marks(frame)
        prompted = marks.prompts and repr((marks.prompts, marks.background, digest_model(_model(self._settings))))
        return as_ids(marks.outlined).tobytes() + (prompted or "").encode()

    def _marks(self, frame: int) -> Marks:
        if frame not in self:
            raise KeyError(frame)
        marks = Marks(np.zeros(self._video.size, np.uint8))
        if frame in self._labels:
            marks = read_marks(self._labels[frame], self._video.size, instances=self._settings.instances)
        return replace(marks, prompts=marks.prompts + self._typed.get(frame, ()))

    def __contains__(self, frame: object) -> bool:
        return frame in self._frames

    def __iter__(self) -> Iterator[int]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)


def read_marks(labels: ImageLabels, size: Size, *, instances: bool = False) -> Marks:
    """Split labels into the objects with outlines and those without. Objects outside the picture are left out."""
    if labels.has_outlines or not isinstance(labels, DrawnLabels):
        return Marks(labels.mask(size, instances=instances))
    if labels.relative:
        labels = replace(labels, size=size)
    drawn, prompts = [shape for shape in labels.shapes if shape.is_background], []
    for object_id, shapes in labels.objects.items():
        if _only(labels, shapes).has_outlines:
            drawn += [replace(shape, id=object_id) for shape in shapes]
            continue
        clicked = [shape for shape in shapes if shape.kind != "box"]
        points = tuple((x, y) for shape in clicked for x, y in _only(labels, [shape]).points(size).tolist())
        # A point with a radius tells the fruit's extent as a box does.
        bounded = [replace(shape, id=1, label="") for shape in shapes if shape.kind == "box" or shape.radius]
        regions = measure_regions(_only(labels, bounded).mask(size)) if bounded else []
        box = next((r.box for r in regions), None)
        if points or box:
            prompts.append(Prompt(object_id, points, box))
    background = tuple((x, y) for x, y in labels.background_points.tolist() if 0 <= x < size[1] and 0 <= y < size[0])
    return Marks(_only(labels, drawn).mask(size), tuple(prompts), background)


def _only(labels: DrawnLabels, shapes: list[Shape]) -> DrawnLabels:
    return replace(labels, shapes=tuple(shapes))


def _prompt(object_id: int, place: Sequence[float], size: Size) -> Prompt:
    corners, ends = np.reshape(place, (-1, 2)), np.array(size[::-1])
    start, stop = corners.min(0).clip(0, ends), corners.max(0).clip(0, ends)
    if len(corners) == 1 and ((corners >= 0) & (corners < ends)).all():
        return Prompt(object_id, points=((place[0], place[1]),))
    if (stop - start >= 1).all():
        return Prompt(object_id, box=(*start.tolist(), *stop.tolist()))
    kind, spelled = "click" if len(corners) == 1 else "box", ",".join(f"{number:g}" for number in place)
    problem = f"the {kind} {spelled} covers no pixel of the {size[1]}×{size[0]} picture"
    raise VosError(problem, "Give x before y, in pixels from the top left of the upright frame.")


def _model(settings: JobSettings) -> str:
    return settings.prompt_model or (settings.preset == "sam2" and settings.encoder) or DEFAULT


def _outline(frame: Frame, marks: Marks, settings: JobSettings) -> Mask:
    compute = Compute.choose(settings.device, settings.precision)
    return as_ids(outline(load_checkpoint(_model(settings), compute), compute, frame, marks))
