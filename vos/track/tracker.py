"""Tracking by detection: boxes in, lasting ids out, and the judgement of which tracks count."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Detections, Frame
from vos.track.association import SAME, associate, place_costs
from vos.track.track import Track
from vos.vision.appearance import CHANNELS, cut_templates
from vos.vision.boxes import centres
from vos.vision.motion import FrameFeatures
from vos.vision.motion_model import MotionModel

MIN_SECONDS, MIN_TRAVEL = 0.15, 0.2
"""A fruit counts once it has been detected for this long, or for this share of its way across the picture."""
PATIENCE = 2.0
"""Seconds after which a hidden track that does not count yet is given up."""
TOGETHER = 0.25
"""Two tracks in one place are one fruit if they showed side by side on at most this share of their frames."""
_PLAIN = "next_id", "unspent", "_share", "_elapsed", "_searched"


class BoxTracker:
    """Follows fruit through one video. Call `predict` for each frame, then `update` if it has detections.

    A detection that scores under `min_score` starts no track, and a track that does so as a whole does not count.
    """

    def __init__(self, *, min_score: float, min_frames: int | None = None, first_id: int = 1) -> None:
        self.min_score, self.min_frames, self.next_id = min_score, min_frames, first_id
        self.tracks: dict[int, Track] = {}
        self.scene = MotionModel()
        """Where the tracks are, and the video's time and cuts."""
        # As shares of the time needed to count: in the latest step, since the latest detections, and in all.
        self._share = self.unspent = self._elapsed = 0.0
        self._searched = -math.inf

    def predict(self, picture: FrameFeatures, seconds: float) -> bool:
        """Carry every track to the next frame. Returns whether it continues the last: not the first, nor a cut."""
        scene, earlier, near = self.scene, self.scene.seconds, set(self.scene.estimates["id"].tolist())
        for key in scene.visible:
            self.tracks[key].show(scene.frame)
        if continues := scene.predict(picture, seconds):
            lapsed = near.difference(scene.estimates["id"][scene.estimates["unseen"] <= PATIENCE].tolist())
        else:
            lapsed, self._searched = set(), -math.inf
        if scene.frame:
            self._spend(max(abs(seconds - earlier) / MIN_SECONDS, scene.travel / MIN_TRAVEL))
        self.forget(key for key in lapsed if not self.counts(self.tracks[key]))
        return continues

    def update(self, frame: Frame, detections: Detections, known: Mapping[int, int] | None = None) -> list[int]:
        """The id of each of this frame's detections, or 0 for a weak one that continues no track.

        `known` has the ids that the caller is sure of, by the detection's number.
        """
        scene, size = self.scene, np.array(frame.shape[1::-1])
        boxes, sure = detections.boxes, detections.scores >= self.min_score
        templates = cut_templates(frame, boxes)
        ids = self._match(boxes, templates, known or {}, size)
        # A picture full of strangers may be a known place, after a blocked lens or a stumble.
        if 2 * np.count_nonzero(ids[sure]) < sure.sum() and abs(scene.seconds - self._searched) > PATIENCE / 4:
            self._searched = scene.seconds
            scene.relocalise()
            ids = self._match(boxes, templates, known or {}, size)
        for number in np.flatnonzero(sure & (ids == 0)):
            ids[number], self.next_id = self.next_id, self.next_id + 1
        self._observe(ids, detections, templates, size)
        self._merge_duplicates()
        self._note_misses(size)
        self.unspent = 0.0
        return [scene.resolve(key) for key in ids.tolist()]

    def mark(self, frame: Frame, boxes: Mapping[int, Sequence[float]], *, given: bool) -> None:
        """Start or move these tracks on the latest frame, beside its detections. `given` ones always count."""
        scene, size = self.scene, np.array(frame.shape[1::-1])
        found, others = Detections(np.reshape(list(boxes.values()), (-1, 4)), np.ones(len(boxes))), scene.visible
        self._observe(np.array(list(boxes), np.int64), found, cut_templates(frame, found.boxes), size)
        scene.visible, self.next_id = sorted({*others, *boxes}), max(self.next_id, max(boxes, default=0) + 1)
        for track in (self.tracks[key] for key in boxes if given):
            track.given, track.counted_at = True, scene.frame if track.counted_at is None else track.counted_at

    def counts(self, track: Track) -> bool:
        """Whether it would count if the video ended now. In a very short video, half its length is enough."""
        return self._has_shown(track, min(1, self._elapsed / 2))

    def counted(self) -> list[Track]:
        return [track for track in self.tracks.values() if self.counts(track)]

    def merge(self, duplicate: int, into: int) -> None:
        if duplicate in self.scene.visible:
            self.tracks[into].template = self.tracks[duplicate].template
        self.tracks[into].absorb(self.tracks.pop(duplicate))
        self.scene.merge(duplicate, into)

    def forget(self, ids: Iterable[int]) -> None:
        self.scene.forget([key for key in ids if self.tracks.pop(key, None)])

    def state_dict(self) -> dict[str, Any]:
        """Plain Python values."""
        tracks = [asdict(track) | {"shown": hex(track.shown)} for track in self.tracks.values()]
        return {name: getattr(self, name) for name in _PLAIN} | {"tracks": tracks, "scene": self.scene.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _PLAIN})
        tracks = (each | {"shown": int(each["shown"], 16), "votes": dict(each["votes"])} for each in state["tracks"])
        self.tracks = {each["id"]: Track(**each) for each in tracks}
        self.scene.load_state_dict(state["scene"])

    def _has_shown(self, track: Track, needed: float) -> bool:
        if track.given:
            return True
        if self.min_frames:
            return track.frames + (track.id in self.scene.visible) >= self.min_frames
        return track.evidence >= needed - 1e-6 and track.score >= self.min_score - 1e-6

    def _spend(self, share: float) -> None:
        self._share, self.unspent, self._elapsed = share, self.unspent + share, self._elapsed + share
        if self.scene.frame == 1:  # Only now is it known how long the first frame lasted.
            self._elapsed += share
            for track in self.tracks.values():
                track.evidence += share
                track.counted_at = 0 if self._has_shown(track, 1) and not self.min_frames else track.counted_at

    def _match(
        self, boxes: Boxes, templates: NDArray[np.float32], known: Mapping[int, int], size: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        ids = np.zeros(len(boxes), np.int64)
        ids[list(known)] = list(known.values())
        free, unclaimed = np.flatnonzero(ids == 0), ~np.isin(self.scene.estimates["id"], ids)
        estimates = self.scene.estimates[unclaimed]
        remembered = np.frombuffer(b"".join(self.tracks[key].template for key in estimates["id"].tolist()), np.float32)
        likeness = remembered.reshape(-1, CHANNELS) @ templates[free].T
        for column, row in associate(estimates, boxes[free], likeness, size).items():
            ids[free[column]] = estimates["id"][row]
        self.scene.estimates[unclaimed] = estimates
        self.scene.estimates["shift"] = 0
        return ids

    def _observe(
        self, ids: NDArray[np.int64], found: Detections, templates: NDArray[np.float32], size: NDArray[np.int64]
    ) -> None:
        scene, numbers = self.scene, np.flatnonzero(ids)
        scene.observe(ids[numbers].tolist(), found.boxes[numbers])
        along = scene.places.pose[0] + centres(found.boxes[numbers])[:, 0] / size[0] - 0.5
        for key, number, position in zip(scene.visible, numbers.tolist(), along.tolist(), strict=True):
            track, score = self.tracks.setdefault(key, Track(key, scene.frame, position)), float(found.scores[number])
            # A new fruit may also have shown on the frames that were skipped.
            track.evidence += self.unspent + (0 if track.hits else max(0, self.unspent - self._share))
            track.hits, track.scores, track.template = track.hits + 1, track.scores + score, templates[number].tobytes()
            if name := str(found.classes[number]) if len(found.classes) else "":
                track.votes[name] = track.votes.get(name, 0) + score
            if track.counted_at is None and self._has_shown(track, 1):
                track.counted_at = scene.frame

    def _note_misses(self, size: NDArray[np.int64]) -> None:
        estimates = self.scene.estimates
        middles, unseen = centres(estimates["box"]), estimates["unseen"]
        is_missed = ((middles > 0) & (middles < size)).all(1) & (unseen > 0) & (unseen <= PATIENCE)
        for key in estimates["id"][is_missed].tolist():
            self.tracks[key].misses += 1

    def _merge_duplicates(self) -> None:
        """A hidden and a visible track in one place are one fruit, unless they often showed side by side."""
        scene = self.scene
        shows = np.isin(scene.estimates["id"], scene.visible)
        if shows.all() or not shows.any():
            return
        hidden, visible = scene.estimates[~shows], scene.estimates[shows]
        for row, column in np.argwhere(place_costs(hidden, visible["box"]) < SAME).tolist():
            first, second = (self.tracks[scene.resolve(int(key))] for key in (hidden["id"][row], visible["id"][column]))
            if first.id in scene.visible or (first.given and second.given):
                continue
            if first.frames_with(second) <= TOGETHER * max(first.frames, second.frames):
                kept, duplicate = sorted((first, second), key=lambda track: (not track.given, track.id))
                self.merge(duplicate.id, kept.id)
