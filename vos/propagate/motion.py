"""The motion model as the mask trackers use it. A mask shows how its object moves by itself, which a box does not."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from vos.core.types import Boxes, Frame, Mask
from vos.propagate.templates import CHANCE, match_templates, shift_near
from vos.vision.boxes import centres, common_shift, sides
from vos.vision.estimates import Estimates, Floats, deviation, from_bytes
from vos.vision.motion import FLOW_PIXELS, FrameFeatures, Motion
from vos.vision.motion_model import MotionModel

STEP = 1 / 30
"""The seconds that a step is taken to last. A mask tracker is given no times."""
DEVIATIONS = 2
"""How many standard deviations from its expected place an object is looked for."""
OWN_FLOW_PIXELS = 1500
"""On less of an object than this, at 480p, the flow is as likely that of the leaf beside it."""
SPEED_DECAY = 0.8
FEW = 8
"""More objects than this are a crowd of look-alikes, and none is taken to move far by itself."""
FAST = 0.5
"""Templates check the flow where objects typically move by more than this share of their size in a frame."""
EXACT = 0.75
"""The correlation above which a template leaves no doubt of the place."""
QUORUM = 3
"""With this many found by their templates, the other objects move with them and not with the flow."""
LONGEST_RUN = 0.5
"""Seconds for which a hidden object is taken to go on at its own speed."""
_LATTICE = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12


class MaskMotionModel(MotionModel):
    """Call `step` for each frame, then `observe`. A later `observe` of the same frame replaces the earlier one."""

    def __init__(self, *, fine: bool = False) -> None:
        super().__init__(fine=fine)
        self._expected = self.estimates
        self._last_shift = [0.0, 0.0]

    def step(self, before: Frame, mask: Mask, frame: Frame, features: FrameFeatures | None) -> None:
        """Carry the objects, which `mask` showed on the frame `before`, to `frame`."""
        self._frames, self._mask = (before, frame), mask
        if not self.started:
            self.picture = None  # With nothing to carry, no flow is needed.
        self.predict(features or FrameFeatures.of(frame), (self.frame + 1) * STEP)
        self._expected = self.estimates

    def observe(self, ids: list[int], boxes: Boxes) -> None:
        """A sighting further off than the flow's error explains is taken for the object's own motion."""
        self.estimates = expected = self._expected.copy()
        _, now, then = np.intersect1d(ids, expected["id"], return_indices=True)
        missed = np.linalg.norm(common_shift(expected["box"][then], boxes[now]), axis=1)
        surprise = (missed - DEVIATIONS * np.sqrt(expected["variance"][then])) / expected["unseen"][then].clip(STEP)
        expected["speed"][then] = np.maximum(expected["speed"][then], surprise)
        super().observe(ids, boxes)

    def forget(self, ids: Collection[int]) -> None:
        super().forget(ids)
        self._expected = self._expected[~np.isin(self._expected["id"], list(ids))]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"expected": self._expected.tobytes(), "last_shift": self._last_shift}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._expected, self._last_shift = from_bytes(state["expected"]), state["last_shift"]

    def _measure(self, motion: Motion, scene: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """A large object moves with its own flow. Where objects move far for their size, templates correct the flow."""
        estimates, mask = self.estimates, self._mask
        own, areas = _own_flow(estimates, motion, mask)
        shifts = np.where(areas[:, None] > OWN_FLOW_PIXELS * max(1, mask.size / FLOW_PIXELS), own, scene)
        if (shown := np.flatnonzero(areas)).size:
            travel = max(np.median(np.linalg.norm(own[shown], axis=1)), math.hypot(*self._last_shift))
            if travel > FAST * np.median(sizes(estimates)[shown]):
                middles = centres(estimates["box"])
                guesses = own[shown], np.tile(self._last_shift, (len(shown), 1))
                found, scores = match_templates(*self._frames, middles[shown], sizes(estimates)[shown], guesses)
                sure = scores > CHANCE
                if sure.sum() >= QUORUM:
                    shifts = shift_near(middles, middles[shown], found, scores, mask.shape)
                shifts[shown[sure]], errors[shown[scores > EXACT]] = found[sure], 0
            self._last_shift = np.median(shifts[shown], axis=0).tolist()
        speeds = np.maximum(SPEED_DECAY * estimates["speed"], np.linalg.norm(shifts - scene, axis=1) / STEP)
        estimates["speed"] = np.where(areas > 0, speeds, estimates["speed"]) * (len(estimates) <= FEW)
        return shifts, errors


def sizes(estimates: Estimates) -> Floats:
    """The side of a square as large as each whole object's box."""
    return np.asarray(np.sqrt(estimates["extent"].prod(-1)))


def stray(estimates: Estimates) -> Floats:
    """How many pixels each box may be out, by the flow's error and by swaying."""
    return DEVIATIONS * deviation(estimates)


def roam(estimates: Estimates) -> Floats:
    """How many pixels each may have gone by itself since it was seen."""
    return np.asarray(estimates["speed"] * np.minimum(estimates["unseen"], LONGEST_RUN))


def _own_flow(estimates: Estimates, motion: Motion, mask: Mask) -> tuple[Floats, Floats]:
    """Each object's median flow, (K, 2), and about how many of its pixels `mask` shows."""
    boxes = estimates["box"]
    points = boxes[:, None, :2] + _LATTICE * sides(boxes)[:, None]  # (K, P, 2)
    x, y = np.moveaxis(points.clip(0, np.array(mask.shape[::-1]) - 1).astype(int), -1, 0)
    own = mask[y, x] == estimates["id"][:, None]
    ranked = np.sort(np.where(own[..., None], motion.at(points), np.inf), axis=1)
    return ranked[np.arange(len(boxes)), own.sum(1) // 2], own.mean(1) * sides(boxes).prod(1)
