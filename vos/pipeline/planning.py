"""From label files to the plan that a tracker follows, and that plan's digest."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

from vos.core.settings.job import JobSettings
from vos.io.labels import ImageLabels
from vos.io.video import Video
from vos.pipeline.prompting import MarkedMasks
from vos.propagate.plan import Plan


def make_plan(
    video: Video,
    labels: Mapping[int, ImageLabels],
    settings: JobSettings,
    *,
    answers: bool = False,
    remove: Mapping[int, Collection[int]] | None = None,
) -> Plan:
    """Where the labels are `answers`, only the first is opened, unless the settings let new objects join."""
    if answers and settings.has_prompts:
        labels, answers = {}, False
    if answers and labels and not settings.new_objects:
        labels = {min(labels): labels[min(labels)]}
    # A two-valued mask file that is not split into blobs is object 1 on every frame.
    unlinked = {
        frame for frame, found in labels.items() if (settings.instances or not found.path) and not found.has_ids
    }
    masks = MarkedMasks(video, labels, settings)
    unlinked |= masks.keys() - labels.keys()  # A later click corrects the object under it, or starts one.
    return Plan(masks, settings.direction, remove or {}, unlinked, not answers)


def plan_recipe(plan: Plan) -> dict[str, Any]:
    """The plan's part of a rerun's recipe. Masks count by their pixels, however they were saved."""
    digest = hashlib.sha256(repr((sorted(plan.unlinked), plan.corrections)).encode())
    assert isinstance(plan.masks, MarkedMasks), "the plan is not from make_plan"
    for frame in plan.masks:
        digest.update(f"frame {frame}".encode() + plan.masks.fingerprint(frame))
    removed = sorted([int(frame), int(object_id)] for frame, ids in plan.remove.items() for object_id in ids)
    return {"masks": digest.hexdigest(), "direction": plan.direction, "remove": removed}
