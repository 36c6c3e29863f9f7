"""The motion model that all trackers share: where each object is expected, also while hidden or out of the picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.types import Frame, Mask
from vos.vision.motion import FLOW_PIXELS, FrameFeatures, Motion
from vos.vision.regions import Region

Box = NDArray[np.float64]
"""Left, top, right and bottom, in pixels."""

OWN_FLOW_PIXELS = 1500
"""On less of an object than this, at 480p, the flow is as likely that of the leaf beside it."""
SPEED_DECAY = 0.8
FLOW_ERROR = 0.25
"""How far the flow may be out, as a share of the shift that it finds."""
SAME_SCENE = 0.15
"""The overlap with the last frame before a cut at which that scene is taken to be back."""
_LATTICE = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12


@dataclass(frozen=True, eq=False)
class Track:
    """One object's place. Lengths are in the frame's pixels."""

    box: Box
    size: float
    """Its usual width. It shrinks slowly, since a leaf in front does not make a fruit smaller."""
    since: int
    """The frame of its latest given mask. What was remembered before then says nothing about it."""
    missing: int = 0
    """On how many frames in a row it was not found."""
    speed: float = 0.0
    """How far it has lately moved in a frame, against its surroundings."""
    flow_error: float = 0.0
    """How far the flow may have misplaced its box since it was last found."""
    cut: int = 0
    """The number of the cut that has suspended it, counted from 1; 0 while it is looked for."""

    @classmethod
    def start(cls, region: Region, frame: int) -> Self:
        return cls(box_of(region), math.sqrt(region.width * region.height), frame)

    @property
    def centre(self) -> tuple[float, float]:
        left, top, right, bottom = self.box.tolist()
        return (left + right) / 2, (top + bottom) / 2

    def offset(self, box: Box) -> NDArray[np.float64]:
        """The xy shift to `box`. One edge moves when a leaf passes, so only what opposite edges agree on counts."""
        first, second = (box - self.box).reshape(2, 2)
        return np.asarray(np.clip(0, np.minimum(first, second), np.maximum(first, second)))

    def found(self, region: Region) -> Self:
        box = box_of(region)
        surprise = max(0, math.hypot(*self.offset(box)) - self.flow_error) / (self.missing + 1)
        size = max(math.sqrt(region.width * region.height), 0.97 * self.size)
        return type(self)(box, size, self.since, speed=max(self.speed, surprise))

    def missed(self) -> Self:
        return replace(self, missing=self.missing + 1)

    def state_dict(self) -> dict[str, Any]:
        return vars(self) | {"box": self.box.tolist()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"box": np.array(state["box"])})


class MotionModel:
    """Carries one video's tracks from frame to frame by optical flow, which it computes once a frame.

    At a cut the tracks are suspended, so that no id crosses it onto a look-alike. They go on if the scene before the
    latest cut comes back, as it does when something has blocked the lens.
    """

    def __init__(self, *, fine: bool) -> None:
        self._fine = fine
        self._latest: FrameFeatures | None = None
        self._cuts = 0
        self._before_cut: FrameFeatures | None = None
        self.motion: Motion | None = None
        """From the frame before to the latest, if there were objects to carry and no cut."""

    def predict(self, frame: Frame, tracks: Mapping[int, Track], mask: Mask) -> dict[int, Track]:
        """Where the `tracks`, which `mask` showed on the frame before, should be on this one."""
        before, now = self._latest, FrameFeatures.of(frame)
        self._latest, self.motion = now, None
        predicted, going = dict(tracks), active(tracks)
        waiting = {key: track for key, track in tracks.items() if track.cut == self._cuts}
        if waiting and self._before_cut is not None:
            motion = Motion(self._before_cut, now, fine=self._fine)
            if motion.overlap >= SAME_SCENE:
                predicted |= _carry(waiting, motion, mask)
        if going and before is not None:
            motion = Motion(before, now, fine=self._fine)
            if motion.is_cut:
                self._cuts, self._before_cut = self._cuts + 1, before
                predicted |= {key: replace(track, cut=self._cuts) for key, track in going.items()}
            else:
                predicted |= _carry(going, motion, mask)
                self.motion = motion
        return predicted

    def state_dict(self) -> dict[str, Any]:
        frames = [kept and (torch.tensor(kept.grey), kept.size.tolist()) for kept in (self._latest, self._before_cut)]
        return {"frames": frames, "cuts": self._cuts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._latest, self._before_cut = (kept and FrameFeatures(kept[0].numpy(), kept[1]) for kept in state["frames"])
        self._cuts, self.motion = state["cuts"], None


def active(tracks: Mapping[int, Track]) -> dict[int, Track]:
    """The tracks that are not suspended."""
    return {key: track for key, track in tracks.items() if not track.cut}


def box_of(region: Region) -> Box:
    return np.array([region.left, region.top, region.left + region.width, region.top + region.height], float)


def grown(box: Box, pixels: float) -> Box:
    return box + pixels * np.array([-1, -1, 1, 1])


def _carry(tracks: Mapping[int, Track], motion: Motion, mask: Mask) -> dict[int, Track]:
    """Move each box with its object's pixels in the earlier frame's `mask`, or else with its surroundings."""
    boxes = np.array([track.box for track in tracks.values()])
    sides = boxes[:, 2:] - boxes[:, :2]
    points = boxes[:, None, :2] + _LATTICE * sides[:, None]  # (K, P, 2)
    x, y = np.moveaxis(points.clip(0, np.array(mask.shape[::-1]) - 1).astype(int), -1, 0)
    own = mask[y, x] == np.array(list(tracks))[:, None]
    counts, around = own.sum(1), motion.around(boxes)
    ranked = np.sort(np.where(own[..., None], motion.at(points), np.inf), axis=1)
    medians = ranked[np.arange(len(boxes)), counts // 2]
    is_large = own.mean(1) * sides.prod(1) > OWN_FLOW_PIXELS * max(1, mask.size / FLOW_PIXELS)
    shifts = np.where(is_large[:, None], medians, around)
    return {
        key: replace(
            track,
            box=track.box + np.tile(shift, 2),
            speed=max(track.speed * (SPEED_DECAY if count else 1), math.dist(shift, scene)),
            flow_error=math.hypot(track.flow_error, FLOW_ERROR * math.hypot(*scene)),
            cut=0,
        )
        for (key, track), shift, scene, count in zip(tracks.items(), shifts, around, counts, strict=True)
    }
