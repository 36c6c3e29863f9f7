"""With --start, --end or --every: maps prompts, labels and plans from the whole video to the chosen frames."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from vos.core.errors import VosError
from vos.core.settings.prompts import PromptSettings
from vos.core.types import Mask
from vos.io.labels import ImageLabels
from vos.io.video import Video
from vos.propagate.plan import Plan

S = TypeVar("S", bound=PromptSettings)


def place_prompts(settings: S, video: Video) -> S:
    """Clicks and boxes that name no frame are on the first chosen one. The others must name a chosen one."""
    if video is video.whole:
        return settings
    placed = {
        kind: tuple(word if "@" in word else f"{word}@{video.positions[0]}" for word in getattr(settings, kind))
        for kind in ("click", "box")
    }
    settings = settings.model_copy(update=placed)
    for frame, _ in settings.prompts():
        if frame not in video.positions:
            raise VosError(f"a click or box is on frame {frame}, {_left_out(video)}", "Move it.", path=video.path)
    return settings


def chosen_labels(labels: Mapping[int, ImageLabels], video: Video, *, ground_truth: bool) -> Mapping[int, ImageLabels]:
    """The labels on the chosen frames, by position in the whole video. `ground_truth` on others is no fault."""
    chosen = {frame: found for frame, found in labels.items() if frame in video.positions}
    others = [] if ground_truth else sorted(labels.keys() - chosen.keys())
    skipped = [frame for frame in others if video.positions[0] < frame < video.positions[-1] or not chosen]
    if skipped:
        remedy = f"Change those flags or, if it shows another frame, name it after that, as {video.frame_names[0]}.png."
        raise VosError(f"labels frame {skipped[0]}, {_left_out(video)}", remedy, path=labels[skipped[0]].source)
    if others:
        logging.getLogger("vos").warning("Labels outside --start and --end are not used: %d frames.", len(others))
    return chosen


def plan_within(plan: Plan, video: Video) -> Plan:
    """A whole video's plan by position in the slice `video`. A removal acts from the next chosen frame on."""
    if video is video.whole:
        return plan
    positions = video.positions
    remove: dict[int, list[int]] = {}
    for frame, ids in plan.remove.items():
        index = bisect_right(positions, frame) - 1 if plan.direction == "backward" else bisect_left(positions, frame)
        if index in range(len(video)):
            remove.setdefault(index, []).extend(ids)
    unlinked = {positions.index(frame) for frame in plan.unlinked}
    return replace(plan, masks=_Renumbered(plan.masks, positions), remove=remove, unlinked=unlinked)


def _left_out(video: Video) -> str:
    first, last, step = video.positions[0], video.positions[-1], video.positions.step
    return f"which is left out by --start {first} --end {last + 1}{f' --every {step}' * (step > 1)}"


class _Renumbered(Mapping[int, Mask]):
    """Masks by position in a slice, still loaded on demand."""

    def __init__(self, masks: Mapping[int, Mask], positions: range) -> None:
        self._masks, self._frames = masks, {positions.index(frame): frame for frame in masks}

    def __getitem__(self, index: int) -> Mask:
        return self._masks[self._frames[index]]

    def __contains__(self, index: object) -> bool:
        return index in self._frames

    def __iter__(self) -> Iterator[int]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)
