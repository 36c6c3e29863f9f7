"""From label files to the plan that a tracker follows, and that plan's digest."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.job import JobSettings
from vos.core.types import Mask
from vos.io.labels import ImageLabels
from vos.io.masks.ids import as_ids
from vos.io.video import Video
from vos.propagate.plan import Plan


class LabelMasks(Mapping[int, Mask]):
    """Labels as masks, drawn on demand, since a long video may have hundreds."""

    def __init__(self, labels: Mapping[int, ImageLabels], size: tuple[int, int], instances: bool) -> None:
        self._labels, self._size, self._instances = labels, size, instances

    def __getitem__(self, frame: int) -> Mask:
        return self._labels[frame].mask(self._size, instances=self._instances)

    def __contains__(self, frame: object) -> bool:
        return frame in self._labels

    def __iter__(self) -> Iterator[int]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)


def first_masks(video: Video, labels: Mapping[int, ImageLabels], settings: JobSettings) -> Mapping[int, Mask]:
    """The masks that the user's labels stand for."""
    for found in labels.values():
        if not found.has_outlines:
            remedy = "Outline the objects, or train a frame model on points with `vos train --labels points`."
            raise VosError("marks objects with points or boxes, not outlines", remedy, path=found.source)
    return LabelMasks(labels, video.size, settings.instances)


def make_plan(
    video: Video,
    labels: Mapping[int, ImageLabels],
    settings: JobSettings,
    *,
    answers: bool = False,
    remove: Mapping[int, Collection[int]] | None = None,
) -> Plan:
    """Where the labels are `answers`, only the first is opened, unless the settings let new objects join."""
    if answers and labels and not settings.new_objects:
        labels = {min(labels): labels[min(labels)]}
    # A two-valued mask file that is not split into blobs is object 1 on every frame.
    unlinked = {
        frame for frame, found in labels.items() if (settings.instances or not found.path) and not found.has_ids
    }
    return Plan(first_masks(video, labels, settings), settings.direction, remove or {}, unlinked, not answers)


def plan_recipe(plan: Plan) -> dict[str, Any]:
    """The plan's part of a rerun's recipe. Masks count by their pixels, however they were saved."""
    digest = hashlib.sha256(repr((sorted(plan.unlinked), plan.corrections)).encode())
    for frame in sorted(plan.masks):
        digest.update(f"frame {frame}".encode() + as_ids(plan.masks[frame]).tobytes())
    removed = sorted([int(frame), int(object_id)] for frame, ids in plan.remove.items() for object_id in ids)
    return {"masks": digest.hexdigest(), "direction": plan.direction, "remove": removed}
