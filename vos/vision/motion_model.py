"""The one model of a moving, sometimes hidden object, which the counter and every mask tracker share."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes
from vos.vision.boxes import centres
from vos.vision.estimates import (
    ESTIMATE,
    SLIP,
    Estimates,
    Floats,
    carry,
    follow_neighbours,
    from_bytes,
    sighted,
    surest,
)
from vos.vision.motion import FrameFeatures, Motion
from vos.vision.places import REACH, RECOGNISED, Keyframe, Places

_PLAIN = "frame", "seconds", "visible", "cuts", "_overlap"


class MotionModel:
    """Where one video's objects are. Call `predict` for each frame, then `observe` with what was found in it.

    Objects move with the optical flow round them, also while hidden. Those that leave the picture, or that a cut takes
    away, wait in keyframes until their place comes back. So no id crosses a cut onto a look-alike.
    With `fine`, the flow is refined.
    """

    def __init__(self, *, fine: bool = False) -> None:
        self._fine = fine
        self.frame, self.seconds = -1, 0.0
        self.picture: FrameFeatures | None = None
        self.motion: Motion | None = None
        """From the frame before to the latest, unless a cut lies between."""
        self.travel = 0.0
        """How far the camera went in that step, in pictures."""
        self.estimates: Estimates = np.zeros(0, ESTIMATE)
        """Of the objects in or near the picture."""
        self.visible: list[int] = []
        """The ids that were last observed."""
        self.started: dict[int, int] = {}
        """For every object, the frame from which it has been followed."""
        self.merged: dict[int, int] = {}
        """For the id of each duplicate, the id that took it over."""
        self.cuts: list[int] = []
        """The frames that have nothing in common with those before."""
        self.places = Places([], [0.0, 0.0, 0.0])
        self._overlap = 0.0

    def predict(self, picture: FrameFeatures, seconds: float) -> bool:
        """Carry every object to the next frame. Returns whether that continues the last: not the first, nor a cut."""
        before, earlier = self.picture, self.seconds
        self.picture, self.seconds, self.frame = picture, seconds, self.frame + 1
        self.motion, self.travel = None, 0.0
        if before is None:
            return False
        motion, passed = picture.motion_from(before), abs(seconds - earlier)
        # Two shots of one row have a little in common, but far less than the frames before them had.
        usual, self._overlap = self._overlap, motion.overlap
        is_cut = motion.is_cut or (motion.overlap < RECOGNISED and motion.overlap < usual / 6)
        self.places.remember(before, self.frame - 1, earlier, self.estimates, now=is_cut)
        if is_cut:
            self.places.shot, self.cuts = self.frame, [*self.cuts, self.frame]
            self._keep(np.zeros(len(self.estimates), bool))
        else:
            self.motion = motion.refined() if self._fine else motion
            self._move(self.motion, passed, picture.size)
        self._wake(self.places.revisit(picture, seconds))
        return not is_cut

    def observe(self, ids: list[int], boxes: Boxes) -> None:
        """These objects show on the latest frame at (K, 4) `boxes`, and no others do. New ids start."""
        self.estimates["shift"] = 0
        self.estimates, self.visible = surest(sighted(ids, boxes, self.estimates), self.estimates), ids
        self.started.update((key, self.frame) for key in ids if key not in self.started)

    def relocalise(self) -> None:
        """Look for this picture among the latest keyframes, wherever the camera was thought to be."""
        assert self.picture is not None, "predict comes first"
        self._wake(self.places.relocalise(self.picture, self.seconds))

    def shown(self) -> Estimates:
        """The estimates of the visible objects."""
        return self.estimates[np.isin(self.estimates["id"], self.visible)]

    def resolve(self, key: int) -> int:
        """The id that an object has now."""
        while key in self.merged:
            key = self.merged[key]
        return key

    def merge(self, duplicate: int, into: int) -> None:
        self.merged[duplicate], self.started[into] = into, min(self.started[into], self.started.pop(duplicate))
        self.estimates["id"][self.estimates["id"] == duplicate] = into
        self.estimates, self.visible = surest(self.estimates), list(dict.fromkeys(map(self.resolve, self.visible)))

    def forget(self, ids: Collection[int]) -> None:
        for key in ids:
            self.started.pop(key, None)
        if ids:
            self._keep(~np.isin(self.estimates["id"], list(ids)))

    def state_dict(self) -> dict[str, Any]:
        """Plain Python values."""
        picture = self.picture and (self.picture.grey.tobytes(), len(self.picture.grey), self.picture.size.tolist())
        copies = {"started": dict(self.started), "merged": dict(self.merged), "places": asdict(self.places)}
        plain = {name: getattr(self, name) for name in _PLAIN}
        return plain | copies | {"estimates": self.estimates.tobytes(), "picture": picture}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _PLAIN}, picture=None, motion=None)
        self.started, self.merged = dict(state["started"]), dict(state["merged"])
        self.estimates = from_bytes(state["estimates"])
        self.places = Places(**state["places"] | {"keyframes": [Keyframe(**k) for k in state["places"]["keyframes"]]})
        if state["picture"]:
            grey, rows, size = state["picture"]
            self.picture = FrameFeatures(np.frombuffer(grey, np.uint8).reshape(rows, -1), size)

    def _move(self, motion: Motion, passed: float, size: NDArray[np.int64]) -> None:
        scene = motion.around(self.estimates["box"])
        shows = np.isin(self.estimates["id"], self.visible)
        self.travel, zoom = self.places.advance(motion, self.estimates["box"][shows], scene[shows], size)
        shifts, errors = self._measure(motion, scene, SLIP * np.linalg.norm(scene, axis=1))
        carry(self.estimates, shifts, zoom)
        self.estimates["variance"] += errors**2
        self.estimates["unseen"] += passed
        self._keep(np.abs(centres(self.estimates["box"]) / size - 0.5).max(1) < 0.5 + REACH)

    def _measure(self, motion: Motion, scene: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """Each object's (K, 2) shift and its (K,) error. With only boxes to go by, they are those of the `scene`."""
        return scene, errors

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            self.estimates, gone = self.estimates[rows], self.estimates["id"][~rows].tolist()
            self.visible = [key for key in self.visible if key not in gone]

    def _wake(self, recalled: Iterable[tuple[int, Estimates]]) -> None:
        """Take the keyframes' word for each place where that is the surer."""
        for frame, estimates in recalled:
            estimates["id"] = ids = [self.resolve(key) for key in estimates["id"].tolist()]
            alive, shown = estimates[[self.started.get(key, np.inf) <= frame for key in ids]], self.shown()
            _, then, now = np.intersect1d(alive["id"], shown["id"], return_indices=True)
            follow_neighbours(alive, then, shown["box"][now])
            alive["shift"] = np.nan
            self.estimates = surest(self.estimates, alive)
            if not self.places.has_left_a_shot():  # It was a blocked lens, not a cut.
                self.cuts = [cut for cut in self.cuts if cut <= self.places.shot]
