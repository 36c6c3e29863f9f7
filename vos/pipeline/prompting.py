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
from vos.core.types import Frame, Mask, PathArg
from vos.io.digest import digest_model
from vos.io.labels import ImageLabels
from vos.io.labels.base import Size
from vos.io.labels.prompts import Marks, Prompt, read_marks
from vos.io.masks.ids import as_ids
from vos.io.video import Video
from vos.nn.device import Compute
from vos.propagate.propagator import as_frame
from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
from vos.propagate.sam2.prompts import outline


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

    It needs the sam2 extra. The mask can start any preset.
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
        """What the user gave. The outlines made from it would differ a little between devices."""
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
