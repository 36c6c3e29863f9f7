"""Tracking by detection: boxes in, lasting ids out, and the judgement of which tracks count."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Boxes, Detections, Frame
from vos.track.appearance import cut_templates
from vos.track.association import SAME, associate, follow_neighbours, place_costs
from vos.track.places import REACH, RECOGNISED, Keyframe, Places
from vos.track.track import ESTIMATE, Estimates, Track, carry, from_bytes
from vos.vision.boxes import centres, sides
from vos.vision.motion import FrameFeatures, Motion

MIN_SECONDS, MIN_TRAVEL = 0.15, 0.2
"""A fruit counts once it has been detected for this long, or for this share of its way across the picture."""
PATIENCE = 2.0
"""Seconds after which a hidden track that does not count yet is given up."""
SWAY, SLIP = 0.6, 0.08
"""A place's error grows by SWAY fruit widths in a second, as a random walk, and by SLIP of the distance moved."""
TOGETHER = 0.25
"""Two tracks in one place are one fruit if they showed side by side on at most this share of their frames."""
_PLAIN = (
    "next_id",
    "merged",
    "visible",
    "cuts",
    "frame",
    "seconds",
    "_share",
    "unspent",
    "_elapsed",
    "_searched",
    "_overlap",
)


class BoxTracker:
    """Follows fruit through one video. Call `predict` for each frame, then `update` if it has detections.

    A detection that scores under `min_score` starts no track, and a track that does so as a whole does not count.
    """

    def __init__(self, *, min_score: float, min_frames: int | None = None, first_id: int = 1) -> None:
        self.min_score, self.min_frames, self.next_id = min_score, min_frames, first_id
        self.tracks: dict[int, Track] = {}
        self.estimates: Estimates = np.zeros(0, ESTIMATE)
        """Of the tracks in or near the picture."""
        self.merged: dict[int, int] = {}
        """For the id of each duplicate track, the id that took it over."""
        self.visible: list[int] = []
        """The ids of the latest detections."""
        self.cuts: list[int] = []
        """The frames that have nothing in common with those before."""
        self.frame, self.seconds = -1, 0.0
        self.picture: FrameFeatures | None = None
        self._places = Places([], [0.0, 0.0, 0.0])
        # As shares of the time needed to count: in the latest step, since the latest detections, and in all.
        self._share = self.unspent = self._elapsed = 0.0
        self._searched, self._overlap = -math.inf, 0.0

    def predict(self, picture: FrameFeatures, seconds: float) -> bool:
        """Carry every track to the next frame. Returns whether it continues the last: not the first, nor a cut."""
        for key in self.visible:
            self.tracks[key].show(self.frame)
        before, self.picture = self.picture, picture
        earlier, self.seconds, self.frame = self.seconds, seconds, self.frame + 1
        if before is None:
            return False
        passed, motion = abs(seconds - earlier), Motion(before, picture, fine=False)
        # Two shots of one row have a little in common, but far less than the frames before them had.
        usual, self._overlap = self._overlap, motion.overlap
        if motion.is_cut or (motion.overlap < RECOGNISED and motion.overlap < usual / 6):
            self._places.remember(before, earlier, self.estimates, now=True)
            self._places.shot, self.estimates, self.visible = self.frame, self.estimates[:0], []
            self.cuts, self._searched = [*self.cuts, self.frame], -math.inf
            self._spend(passed / MIN_SECONDS)
            return False
        travel, zoom = self._places.advance(motion, self.shown()["box"], picture.size)
        self._spend(max(passed / MIN_SECONDS, travel / MIN_TRAVEL))
        self._move(motion, zoom, passed, picture)
        self._wake(self._places.revisit(picture, seconds))
        return True

    def update(self, frame: Frame, detections: Detections, known: Mapping[int, int] | None = None) -> list[int]:
        """The id of each of this frame's detections, or 0 for a weak one that continues no track.

        `known` has the ids that the caller is sure of, by the detection's number.
        """
        assert self.picture is not None, "predict comes first"
        boxes, sure = detections.boxes, detections.scores >= self.min_score
        templates = cut_templates(frame, boxes)
        ids = self._match(boxes, templates, known or {})
        # A picture full of strangers may be a known place, after a blocked lens or a stumble.
        if 2 * np.count_nonzero(ids[sure]) < sure.sum() and abs(self.seconds - self._searched) > PATIENCE / 4:
            self._searched = self.seconds
            self._wake(self._places.relocalise(self.picture))
            if not self._places.has_left_a_shot():
                self.cuts = [cut for cut in self.cuts if cut <= self._places.shot]
            ids = self._match(boxes, templates, known or {})
        for number in np.flatnonzero(sure & (ids == 0)):
            ids[number], self.next_id = self.next_id, self.next_id + 1
        self._observe(ids, detections, templates, self.picture)
        self._merge_duplicates()
        self._note_misses(self.picture)
        self.unspent = 0.0
        self._places.remember(self.picture, self.seconds, self.estimates)
        return [self.resolve(key) for key in ids.tolist()]

    def mark(self, frame: Frame, boxes: Mapping[int, Sequence[float]], *, given: bool) -> None:
        """Start or move these tracks on the latest frame, beside its detections. `given` ones always count."""
        assert self.picture is not None, "predict comes first"
        found, others = Detections(np.reshape(list(boxes.values()), (-1, 4)), np.ones(len(boxes))), self.visible
        self._observe(np.array(list(boxes), np.int64), found, cut_templates(frame, found.boxes), self.picture)
        self.visible, self.next_id = sorted({*others, *boxes}), max(self.next_id, max(boxes, default=0) + 1)
        for track in (self.tracks[key] for key in boxes if given):
            track.given, track.counted_at = True, self.frame if track.counted_at is None else track.counted_at

    def shown(self) -> Estimates:
        """The estimates of the visible tracks."""
        return self.estimates[np.isin(self.estimates["id"], self.visible)]

    def counts(self, track: Track) -> bool:
        """Whether it would count if the video ended now. In a very short video, half its length is enough."""
        return self._has_shown(track, min(1, self._elapsed / 2))

    def counted(self) -> list[Track]:
        return [track for track in self.tracks.values() if self.counts(track)]

    def resolve(self, key: int) -> int:
        """The id that a track has now."""
        while key in self.merged:
            key = self.merged[key]
        return key

    def merge(self, duplicate: int, into: int) -> None:
        self.tracks[into].absorb(self.tracks.pop(duplicate))
        self.merged[duplicate] = into
        self.estimates["id"][self.estimates["id"] == duplicate] = into
        self.estimates = _surest(self.estimates)
        self.visible = list(dict.fromkeys(map(self.resolve, self.visible)))

    def forget(self, ids: Iterable[int]) -> None:
        gone = [key for key in ids if self.tracks.pop(key, None)]
        self._keep(~np.isin(self.estimates["id"], gone))

    def state_dict(self) -> dict[str, Any]:
        """Plain Python values."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "merged": dict(self.merged),
            "tracks": [asdict(track) | {"shown": hex(track.shown)} for track in self.tracks.values()],
            "estimates": self.estimates.tobytes(),
            "places": asdict(self._places),
            "picture": self.picture
            and (self.picture.grey.tobytes(), len(self.picture.grey), self.picture.size.tolist()),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _PLAIN}, merged=dict(state["merged"]), picture=None)
        tracks = (each | {"shown": int(each["shown"], 16), "votes": dict(each["votes"])} for each in state["tracks"])
        self.tracks, self.estimates = {each["id"]: Track(**each) for each in tracks}, from_bytes(state["estimates"])
        self._places = Places(**state["places"] | {"keyframes": [Keyframe(**k) for k in state["places"]["keyframes"]]})
        if state["picture"]:
            grey, rows, size = state["picture"]
            self.picture = FrameFeatures(np.frombuffer(grey, np.uint8).reshape(rows, -1), size)

    def _has_shown(self, track: Track, needed: float) -> bool:
        if track.given:
            return True
        if self.min_frames:
            return track.frames + (track.id in self.visible) >= self.min_frames
        return track.evidence >= needed - 1e-6 and track.score >= self.min_score - 1e-6

    def _spend(self, share: float) -> None:
        self._share, self.unspent, self._elapsed = share, self.unspent + share, self._elapsed + share
        if self.frame == 1:  # Only now is it known how long the first frame lasted.
            self._elapsed += share
            for track in self.tracks.values():
                track.evidence += share
                track.counted_at = 0 if self._has_shown(track, 1) and not self.min_frames else track.counted_at

    def _move(self, motion: Motion, zoom: float, passed: float, picture: FrameFeatures) -> None:
        estimates = self.estimates
        shifts = carry(estimates, motion, zoom)
        estimates["variance"] += SLIP**2 * np.vecdot(shifts, shifts) + passed * (SWAY * estimates["width"]) ** 2
        is_near = (np.abs(centres(estimates["box"]) / picture.size - 0.5) < 0.5 + REACH).all(1)
        lapsed = estimates["id"][~is_near | (np.abs(self.seconds - estimates["seconds"]) > PATIENCE)].tolist()
        self._keep(is_near)
        self.forget([key for key in lapsed if not self.counts(self.tracks[key])])

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.all():
            self.estimates, gone = self.estimates[rows], self.estimates["id"][~rows].tolist()
            self.visible = [key for key in self.visible if key not in gone]

    def _wake(self, recalled: Iterable[Estimates]) -> None:
        """Take a keyframe's word for a track's place where that is the surer."""
        for estimates in recalled:
            estimates["id"] = [self.resolve(key) for key in estimates["id"].tolist()]
            alive = estimates[[key in self.tracks for key in estimates["id"].tolist()]]
            shown = self.shown()
            _, then, now = np.intersect1d(alive["id"], shown["id"], return_indices=True)
            follow_neighbours(alive, then, shown["box"][now])
            alive["shift"] = np.nan
            self.estimates = _surest(np.concatenate([self.estimates, alive]))

    def _match(self, boxes: Boxes, templates: NDArray[np.float32], known: Mapping[int, int]) -> NDArray[np.int64]:
        assert self.picture is not None, "predict comes first"
        ids = np.zeros(len(boxes), np.int64)
        ids[list(known)] = list(known.values())
        free, unclaimed = np.flatnonzero(ids == 0), ~np.isin(self.estimates["id"], ids)
        estimates = self.estimates[unclaimed]
        for column, row in associate(estimates, boxes[free], templates[free], self.picture.size).items():
            ids[free[column]] = estimates["id"][row]
        self.estimates[unclaimed] = estimates
        self.estimates["shift"] = 0
        return ids

    def _observe(
        self, ids: NDArray[np.int64], found: Detections, templates: NDArray[np.float32], picture: FrameFeatures
    ) -> None:
        numbers = np.flatnonzero(ids)
        fresh, self.visible = np.zeros(len(numbers), ESTIMATE), ids[numbers].tolist()
        fresh["id"], fresh["box"], fresh["template"] = ids[numbers], found.boxes[numbers], templates[numbers]
        widths = dict(zip(self.estimates["id"].tolist(), self.estimates["width"].tolist(), strict=True))
        now, before = sides(fresh["box"]).max(1, initial=1), np.array([widths.get(key, 0) for key in self.visible])
        fresh["width"], fresh["seconds"] = np.maximum(now, (4 * before + now) / 5), self.seconds
        self.estimates = _surest(np.concatenate([fresh, self.estimates]))
        along = self._places.pose[0] + centres(fresh["box"])[:, 0] / picture.size[0] - 0.5
        for key, number, position in zip(self.visible, numbers.tolist(), along.tolist(), strict=True):
            track, score = self.tracks.setdefault(key, Track(key, self.frame, position)), float(found.scores[number])
            # A new fruit may also have shown on the frames that were skipped.
            track.evidence += self.unspent + (0 if track.hits else max(0, self.unspent - self._share))
            track.hits, track.scores = track.hits + 1, track.scores + score
            if name := str(found.classes[number]) if len(found.classes) else "":
                track.votes[name] = track.votes.get(name, 0) + score
            if track.counted_at is None and self._has_shown(track, 1):
                track.counted_at = self.frame

    def _note_misses(self, picture: FrameFeatures) -> None:
        middles, hidden = centres(self.estimates["box"]), np.abs(self.seconds - self.estimates["seconds"])
        is_missed = ((middles > 0) & (middles < picture.size)).all(1) & (hidden > 0) & (hidden <= PATIENCE)
        for key in self.estimates["id"][is_missed].tolist():
            self.tracks[key].misses += 1

    def _merge_duplicates(self) -> None:
        """A hidden and a visible track in one place are one fruit, unless they often showed side by side."""
        shows = np.isin(self.estimates["id"], self.visible)
        if shows.all() or not shows.any():
            return
        hidden, visible = self.estimates[~shows], self.estimates[shows]
        for row, column in np.argwhere(place_costs(hidden, visible["box"]) < SAME).tolist():
            first, second = (self.tracks[self.resolve(int(key))] for key in (hidden["id"][row], visible["id"][column]))
            if first.id in self.visible or (first.given and second.given):
                continue
            if first.frames_with(second) <= TOGETHER * max(first.frames, second.frames):
                kept, duplicate = sorted((first, second), key=lambda track: (not track.given, track.id))
                self.merge(duplicate.id, kept.id)


def _surest(estimates: Estimates) -> Estimates:
    """For each id, the estimate with the least variance; of equals, the first."""
    order = estimates["variance"].argsort(kind="stable")
    return estimates[order[np.unique(estimates["id"][order], return_index=True)[1]]]
