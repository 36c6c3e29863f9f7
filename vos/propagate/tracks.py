"""The motion model that all trackers share: where each object is expected, also while hidden or out of the picture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from vos.core.types import Boxes, Frame, Mask
from vos.propagate.templates import CHANCE, match_templates, shift_near
from vos.vision.boxes import centres, sides
from vos.vision.motion import FLOW_PIXELS, FrameFeatures, Motion
from vos.vision.regions import Region

Box = NDArray[np.float64]
"""Left, top, right and bottom, in pixels."""

OWN_FLOW_PIXELS = 1500
"""On less of an object than this, at 480p, the flow is as likely that of the leaf beside it."""
SPEED_DECAY = 0.8
FLOW_ERROR = 0.25
"""How far the flow may be out, as a share of the shift that it finds."""
MOST_ERROR = 1.0
"""In the object's size. A wider search would sooner find a look-alike."""
FEW = 8
"""More objects than this are a crowd of look-alikes, and none is taken to move far by itself."""
FAST = 0.5
"""Templates check the flow where objects typically move by more than this share of their size in a frame."""
EXACT = 0.75
"""The correlation above which a template leaves no doubt of the place."""
QUORUM = 3
"""With this many found by their templates, the other objects move with them and not with the flow."""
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

    def moved(self, shift: NDArray[np.float64], error: float = 0.0) -> Self:
        """Carried by an xy `shift` that may be `error` pixels out."""
        error = min(math.hypot(self.flow_error, error), MOST_ERROR * self.size)
        return replace(self, box=self.box + np.tile(shift, 2), flow_error=error, cut=0)

    def offset(self, box: Box) -> NDArray[np.float64]:
        """The xy shift to `box`. One edge moves when a leaf passes, so only what opposite edges agree on counts."""
        first, second = (box - self.box).reshape(2, 2)
        return np.asarray(np.clip(0, np.minimum(first, second), np.maximum(first, second)))

    def found(self, region: Region) -> Self:
        """Seen as `region`. A miss that the flow's error does not explain is taken for its own motion."""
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
        return replace(cls(**state), box=np.array(state["box"]))


class MotionModel:
    """Carries one video's tracks from frame to frame by optical flow, which it computes once a frame.

    Where an object moves far for its size, a template of it corrects the flow. At a cut the tracks are suspended, so
    that no id crosses it onto a look-alike. They go on if the scene before the latest cut comes back, as it does when
    something has blocked the lens.
    """

    def __init__(self, *, fine: bool) -> None:
        self._fine = fine
        self._features: FrameFeatures | None = None
        self._last_shift = [0.0, 0.0]
        self._cuts = 0
        self._before_cut: FrameFeatures | None = None
        self.motion: Motion | None = None
        """From the frame before to the latest, if there were objects to carry and no cut."""

    def predict(self, before: Frame, frame: Frame, tracks: Mapping[int, Track], mask: Mask) -> dict[int, Track]:
        """Where the `tracks`, which `mask` showed on the frame `before`, should be on `frame`."""
        earlier, now = self._features, FrameFeatures.of(frame)
        self._features, self.motion = now, None
        predicted = dict(tracks)
        waiting = {key: track for key, track in tracks.items() if track.cut == self._cuts}
        if waiting and self._before_cut is not None:
            motion = Motion(self._before_cut, now, fine=self._fine)
            if motion.overlap >= SAME_SCENE:
                shifts = motion.around(np.array([track.box for track in waiting.values()]))
                predicted |= {key: tracks[key].moved(shift) for key, shift in zip(waiting, shifts, strict=True)}
        if going := active(tracks):
            earlier = earlier or FrameFeatures.of(before)
            motion = Motion(earlier, now, fine=self._fine)
            if motion.is_cut:
                self._cuts, self._before_cut = self._cuts + 1, earlier
                predicted |= {key: replace(track, cut=self._cuts) for key, track in going.items()}
            else:
                predicted |= self._carry(going, motion, mask, before, frame)
                self.motion = motion
        return predicted

    def _carry(
        self, tracks: Mapping[int, Track], motion: Motion, mask: Mask, before: Frame, after: Frame
    ) -> dict[int, Track]:
        """Move each box with its object, or else with its surroundings."""
        boxes = np.array([track.box for track in tracks.values()])
        scene, (own, areas) = motion.around(boxes), _own_flow(boxes, list(tracks), motion, mask)
        shifts = np.where(areas[:, None] > OWN_FLOW_PIXELS * max(1, mask.size / FLOW_PIXELS), own, scene)
        errors, shown = FLOW_ERROR * np.linalg.norm(scene, axis=1), np.flatnonzero(areas)
        if shown.size:
            sizes = np.array([track.size for track in tracks.values()])[shown]
            travel = max(np.median(np.linalg.norm(own[shown], axis=1)), math.hypot(*self._last_shift))
            if travel > FAST * np.median(sizes):
                middles = centres(boxes)
                guesses = own[shown], np.tile(self._last_shift, (len(shown), 1))
                found, scores = match_templates(before, after, middles[shown], sizes, guesses)
                sure = scores > CHANCE
                if sure.sum() >= QUORUM:
                    shifts = shift_near(middles, middles[shown], found, scores, mask.shape)
                shifts[shown[sure]], errors[shown[scores > EXACT]] = found[sure], 0
            self._last_shift = np.median(shifts[shown], axis=0).tolist()
        speeds = np.array([track.speed for track in tracks.values()]) * np.where(areas > 0, SPEED_DECAY, 1)
        speeds = np.maximum(speeds, np.linalg.norm(shifts - scene, axis=1) * (areas > 0)) * (len(tracks) <= FEW)
        moves = zip(tracks.items(), shifts, errors.tolist(), speeds.tolist(), strict=True)
        return {key: replace(track.moved(shift, error), speed=speed) for (key, track), shift, error, speed in moves}

    def state_dict(self) -> dict[str, Any]:
        kept = self._before_cut
        picture = kept and (torch.tensor(kept.grey), kept.size.tolist())
        return {"cuts": self._cuts, "before_cut": picture, "last_shift": self._last_shift}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        kept = state["before_cut"]
        self._cuts, self._before_cut = state["cuts"], kept and FrameFeatures(kept[0].numpy(), kept[1])
        self._last_shift, self._features, self.motion = state["last_shift"], None, None


def active(tracks: Mapping[int, Track]) -> dict[int, Track]:
    """The tracks that are not suspended."""
    return {key: track for key, track in tracks.items() if not track.cut}


def box_of(region: Region) -> Box:
    return np.array(region.box, float)


def grown(box: Box, pixels: float) -> Box:
    return box + pixels * np.array([-1, -1, 1, 1])


def _own_flow(
    boxes: Boxes, ids: list[int], motion: Motion, mask: Mask
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each object's median flow, (K, 2), and about how many of its pixels `mask` shows."""
    points = boxes[:, None, :2] + _LATTICE * sides(boxes)[:, None]  # (K, P, 2)
    x, y = np.moveaxis(points.clip(0, np.array(mask.shape[::-1]) - 1).astype(int), -1, 0)
    own = mask[y, x] == np.array(ids)[:, None]
    ranked = np.sort(np.where(own[..., None], motion.at(points), np.inf), axis=1)
    return ranked[np.arange(len(boxes)), own.sum(1) // 2], own.mean(1) * sides(boxes).prod(1)
