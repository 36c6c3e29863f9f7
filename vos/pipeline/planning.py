"""From label files to the plan that a tracker follows, and that plan's digest."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from vos.core.settings.job import JobSettings
from vos.core.types import Size
from vos.io.labels import ImageLabels
from vos.io.video import Video
from vos.pipeline.prompting import MarkedMasks
from vos.propagate.plan import Plan, ids_in


def make_plan(
    video: Video,
    labels: Mapping[int, ImageLabels],
    settings: JobSettings,
    *,
    ground_truth: bool = False,
    remove: Mapping[int, Collection[int]] | None = None,
) -> Plan:
    """Of `ground_truth` only the first frame is opened, unless the settings let new objects join."""
    if ground_truth and settings.has_prompts:
        labels, ground_truth = {}, False
    labels = _keyframe_shapes(labels)
    if ground_truth and labels and not settings.new_objects:
        labels = {min(labels): labels[min(labels)]}
    unlinked = {frame for frame, found in labels.items() if not found.path and not found.has_ids}
    if settings.instances:  # Otherwise a mask file's values are the same objects on every frame.
        unlinked |= _class_mask_frames({frame: found for frame, found in labels.items() if found.path}, video.size)
    masks = MarkedMasks(video, labels, settings)
    unlinked |= masks.keys() - labels.keys()  # A later click corrects the object under it, or starts one.
    return Plan(masks, settings.direction, remove or {}, unlinked, not ground_truth)


def _keyframe_shapes(labels: Mapping[int, ImageLabels]) -> Mapping[int, ImageLabels]:
    """Drop the shapes that a tool interpolated or copied from the last frame: they would freeze their objects."""
    drawn = {}
    for frame, found in labels.items():
        before = {shape.xy.tobytes() for shape in labels[frame - 1].shapes} - {b""} if frame - 1 in labels else set()
        shapes = tuple(shape for shape in found.shapes if not shape.interpolated and shape.xy.tobytes() not in before)
        if found.path or shapes:
            drawn[frame] = found if len(shapes) == len(found.shapes) else replace(found, shapes=shapes)
    return drawn or labels


def _class_mask_frames(files: Mapping[int, ImageLabels], size: Size) -> set[int]:
    """The frames whose mask values are classes, not ids. A value that is a class on one frame is one on all."""
    values, classes = {}, set()
    for frame, found in files.items():
        decoded = found.decode(size)
        values[frame] = set(ids_in(decoded.ids))
        classes |= values[frame] if decoded.is_semantic else set()
    return {frame for frame in files if values[frame] <= classes}


def plan_recipe(plan: Plan) -> dict[str, Any]:
    """The plan's part of a rerun's recipe. Masks count by their pixels, however they were saved."""
    digest = hashlib.sha256(repr((sorted(plan.unlinked), plan.corrections)).encode())
    assert isinstance(plan.masks, MarkedMasks), "the plan is not from make_plan"
    for frame in plan.masks:
        digest.update(f"frame {frame}".encode() + plan.masks.fingerprint(frame))
    removed = sorted([int(frame), int(object_id)] for frame, ids in plan.remove.items() for object_id in ids)
    return {"masks": digest.hexdigest(), "direction": plan.direction, "remove": removed}
