"""HOTA (Luiten et al. 2021), MOTA (Bernardin and Stiefelhagen 2008) and IDF1 (Ristani et al. 2016), as TrackEval.

Only pairs that overlap are stored, and an assignment is solved only on frames where objects compete for a partner. So
a long video with thousands of ids costs little.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vos.eval.assignment import assign_dense, assign_sparse
from vos.eval.overlap import Floats, Ints
from vos.vision.boxes import box_iou

ALPHAS = np.arange(0.05, 0.99, 0.05)
"""The IoU thresholds that HOTA is averaged over."""
MATCH_IOU = 0.5
"""The IoU threshold of MOTA and IDF1."""
_EPSILON = np.finfo(float).eps
_CONTINUITY_BONUS = 1000


class FrameOverlap(NamedTuple):
    """The objects of one frame, and the IoU of the N pairs that overlap."""

    truth_ids: Ints
    predicted_ids: Ints
    rows: Ints
    """(N,) places in `truth_ids`."""
    columns: Ints
    """(N,) places in `predicted_ids`."""
    iou: Floats


@dataclass(frozen=True, eq=False, repr=False)
class TrackingScore:
    """The tallies of one sequence, and the metrics that follow, from 0 to 1. Add scores to combine sequences."""

    true_detections: int
    predicted_detections: int
    true_count: int
    """The number of distinct true ids."""
    predicted_count: int
    matches: Ints
    """HOTA's true positives at each of `ALPHAS`."""
    association: Floats
    """The sum of their association scores."""
    clear_matches: int
    id_switches: int
    identity_matches: int

    def __add__(self, other: "TrackingScore") -> "TrackingScore":
        return TrackingScore(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    @property
    def hota(self) -> float:
        return float(np.sqrt(self._detection_accuracy * self._association_accuracy).mean())

    @property
    def deta(self) -> float:
        return float(self._detection_accuracy.mean())

    @property
    def assa(self) -> float:
        return float(self._association_accuracy.mean())

    @property
    def idf1(self) -> float:
        return 2 * self.identity_matches / max(self.true_detections + self.predicted_detections, 2)

    @property
    def mota(self) -> float:
        """At most 1. Negative if there are more false detections and id switches than matches."""
        false = self.predicted_detections - self.clear_matches
        return (self.clear_matches - false - self.id_switches) / self.true_detections if self.true_detections else 0.0

    @property
    def _detection_accuracy(self) -> Floats:
        return self.matches / np.maximum(self.true_detections + self.predicted_detections - self.matches, 1)

    @property
    def _association_accuracy(self) -> Floats:
        return self.association / np.maximum(self.matches, 1)

    def __repr__(self) -> str:
        return (
            f"<HOTA {self.hota:.4f}, DetA {self.deta:.4f}, AssA {self.assa:.4f}, IDF1 {self.idf1:.4f}, "
            f"MOTA {self.mota:.4f}; {self.predicted_count} ids for {self.true_count}>"
        )


def score_boxes(
    truth: Iterable[tuple[ArrayLike, ArrayLike]], predicted: Iterable[tuple[ArrayLike, ArrayLike]]
) -> TrackingScore:
    """Score one sequence. Each side gives, for every frame, (K,) ids and (K, 4) left, top, right and bottom.

    >>> score_boxes([([1], [[0, 0, 9, 9]])] * 2, [([7], [[0, 0, 9, 9]]), ([], [])]).deta
    0.5
    """
    return score_tracking([box_overlap(*true, *found) for true, found in zip(truth, predicted, strict=True)])


def box_overlap(truth_ids: ArrayLike, truth: ArrayLike, predicted_ids: ArrayLike, predicted: ArrayLike) -> FrameOverlap:
    """Compare one frame's (K, 4) boxes."""
    first, second = (np.asarray(boxes, float).reshape(-1, 4) for boxes in (truth, predicted))
    rows, columns = np.nonzero(iou := box_iou(first[:, None], second))
    ids = np.asarray(truth_ids, np.int64), np.asarray(predicted_ids, np.int64)
    return FrameOverlap(*ids, rows, columns, iou[rows, columns])


def score_tracking(frames: Sequence[FrameOverlap]) -> TrackingScore:
    """Score one sequence from the overlaps on each of its frames, whether of boxes or of masks."""
    pairs = _Pairs(frames)
    return TrackingScore(
        int(pairs.true_lengths.sum()),
        int(pairs.predicted_lengths.sum()),
        len(pairs.true_lengths),
        len(pairs.predicted_lengths),
        *_hota(pairs),
        *_clear(pairs),
        _identity(pairs),
    )


def _joined(arrays: Iterable[NDArray]) -> NDArray:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


class _Pairs:
    """A sequence's N overlapping pairs of detections, in frame order, and the L pairs of tracks that they link."""

    def __init__(self, frames: Sequence[FrameOverlap]) -> None:
        self.frames = frames
        sizes = np.array([(len(each.truth_ids), len(each.predicted_ids), len(each.iou)) for each in frames], np.int64)
        sizes = sizes.reshape(-1, 3)
        starts = np.cumsum(sizes, axis=0) - sizes
        self.first = starts[:, 2]
        """(T,) each frame's first pair."""
        self.frame = np.repeat(np.arange(len(frames)), sizes[:, 2])
        self.iou = _joined(each.iou for each in frames).astype(float)
        self.true = _joined(each.rows for each in frames) + starts[self.frame, 0]
        """(N,) each pair's true detection, numbered through the whole sequence."""
        self.predicted = _joined(each.columns for each in frames) + starts[self.frame, 1]
        (_, true_track, self.true_lengths), (_, predicted_track, self.predicted_lengths) = (
            np.unique(_joined(each[side] for each in frames), return_inverse=True, return_counts=True)
            for side in (0, 1)
        )
        codes, self.link = np.unique(true_track[self.true] << 32 | predicted_track[self.predicted], return_inverse=True)
        self.true_track, self.predicted_track = codes >> 32, codes & 0xFFFFFFFF
        """(L,) the two tracks of each link."""

    def on(self, frame: int) -> slice:
        return slice(self.first[frame], self.first[frame] + len(self.frames[frame].iou))

    def per_link(self, values: NDArray) -> Floats:
        """(L,) sums of (N,) values."""
        return np.bincount(self.link, values, len(self.true_track)).astype(float)

    def track_iou(self, shared: Floats) -> Floats:
        """(L,) IoU over time of the linked tracks, given how many frames they share."""
        return shared / (self.true_lengths[self.true_track] + self.predicted_lengths[self.predicted_track] - shared)

    def ambiguous_frames(self, chosen: NDArray[np.bool_]) -> Ints:
        """The frames on which a detection is in two of the chosen pairs."""
        true, predicted = self.true[chosen], self.predicted[chosen]
        return np.unique(self.frame[chosen][(np.bincount(true)[true] > 1) | (np.bincount(predicted)[predicted] > 1)])

    def assign(self, frame: int, weights: Floats) -> NDArray[np.bool_]:
        """Which of a frame's pairs make its best assignment."""
        truth_ids, predicted_ids, rows, columns, _ = self.frames[frame]
        return assign_dense(rows, columns, weights, (len(truth_ids), len(predicted_ids)))


def _hota(pairs: _Pairs) -> tuple[Ints, Floats]:
    """Match each frame by IoU times how well the two whole tracks align, then tally at each threshold."""
    iou_sums = np.bincount(pairs.true, pairs.iou)[pairs.true] + np.bincount(pairs.predicted, pairs.iou)[pairs.predicted]
    alignment = pairs.track_iou(pairs.per_link(pairs.iou / (iou_sums - pairs.iou)))
    weights = alignment[pairs.link] * pairs.iou
    best = np.zeros(pairs.true_lengths.sum())
    np.maximum.at(best, pairs.true, weights)
    matched = weights == best[pairs.true]
    for frame in pairs.ambiguous_frames(matched):
        matched[pairs.on(frame)] = pairs.assign(frame, weights[pairs.on(frame)])
    shared = [pairs.per_link(matched & (pairs.iou >= alpha - _EPSILON)) for alpha in ALPHAS]
    return np.sum(shared, axis=1).astype(np.int64), np.array([(each * pairs.track_iou(each)).sum() for each in shared])


def _clear(pairs: _Pairs) -> tuple[int, int]:
    """The CLEAR MOT matches and id switches. A match is kept from the last frame that had objects on both sides."""
    matched = pairs.iou >= MATCH_IOU - _EPSILON
    occupied = np.flatnonzero([len(each.truth_ids) and len(each.predicted_ids) for each in pairs.frames])
    for frame in pairs.ambiguous_frames(matched):
        now, place = pairs.on(frame), occupied.searchsorted(frame)
        before = pairs.on(occupied[place - 1]) if place else slice(0)
        continues = np.isin(pairs.link[now], pairs.link[before][matched[before]])
        matched[now] = pairs.assign(frame, (_CONTINUITY_BONUS * continues + pairs.iou[now]) * matched[now])
    links = pairs.link[matched]
    links = links[np.argsort(pairs.true_track[links], kind="stable")]
    return len(links), int(np.count_nonzero((np.diff(pairs.true_track[links]) == 0) & (np.diff(links) != 0)))


def _identity(pairs: _Pairs) -> int:
    """The most matches that one assignment of whole tracks can give."""
    shared = pairs.per_link(pairs.iou >= MATCH_IOU)
    return int(shared[assign_sparse(pairs.true_track, pairs.predicted_track, shared)].sum())
