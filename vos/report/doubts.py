"""The counted fruit, ranked by how likely each is to be counted wrongly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vos.report.anchors import best_view
from vos.report.edits import Box
from vos.report.revised import Revised
from vos.report.tables import Rows

WORTH_A_LOOK = 0.5
_MIN_REASON = 0.15  # A smaller doubt is not given as a reason.
_DUPLICATE_SECONDS = 4.0


@dataclass(frozen=True)
class Fruit:
    """One counted fruit. Frames are positions in the video."""

    id: int
    class_name: str
    first_frame: int
    last_frame: int
    visible_frames: int
    confidence: float
    frame: int
    """Where it shows best."""
    box: Box
    """Left, top, right and bottom on that frame."""
    doubt: float
    """From 0 to 1. It ranks fruit, and is not a calibrated probability."""
    reasons: tuple[str, ...]
    twin: int | None
    """An earlier fruit that was lost where this one appears, and may be the same."""
    jump: int | None
    """A frame where it leaps, and may have become another fruit."""
    edited: bool


def rank_fruit(revised: Revised) -> list[Fruit]:
    """The doubtful first. Each cue is relative to this video's typical fruit, and they are combined by noisy OR."""
    keys = [key for key in revised.fruit if key in revised.replay.tracks]
    tracks = [revised.rows(key) for key in keys]
    if not tracks:
        return []
    views = [best_view(rows) for rows in tracks]
    widths = np.array([max(box[2] - box[0], box[3] - box[1], 1) for _, box in views])
    lengths = np.array([len(rows) for rows in tracks])
    confidence = np.nan_to_num([rows["confidence"].mean() for rows in tracks], nan=1.0)
    paths = _stabilised_centres(tracks)
    gaps, twins = _nearest_lost_tracks(tracks, paths, widths, _DUPLICATE_SECONDS * revised.replay.table.fps)
    steps = [np.r_[0, np.hypot(*np.diff(path, axis=0).T)] for path in paths]
    cues = {
        "seen only briefly": 0.5 - 0.6 * lengths / np.median(lengths),
        "low confidence": 1.2 * (1 - confidence / max(np.percentile(confidence, 75), 1e-6)),
        "much smaller than the others": 0.7 - widths / np.median(widths),
        "appears where fruit {twin} was lost": 1.2 - gaps,
        "leaps at frame {jump}": np.minimum(0.3 * (np.array([step.max() for step in steps]) / widths - 1), 0.5),
    }
    strengths = np.clip(list(cues.values()), 0, 0.9).T  # (K, cues)
    reviewed = {outcome.id for outcome in revised.replay.outcomes if outcome.status == "applied"}
    ranked = []
    for k, (key, rows, strength) in enumerate(zip(keys, tracks, strengths, strict=True)):
        if key in reviewed:  # Only the last two cues, which suggest a merge or a split, still apply.
            strength[:-2] = 0
        twin = keys[twins[k]] if strength[-2] >= _MIN_REASON else None
        jump = int(rows["frame"][steps[k].argmax()]) if strength[-1] >= _MIN_REASON else None
        named = (text for text, value in zip(cues, strength, strict=True) if value >= _MIN_REASON)
        fruit = Fruit(
            id=key,
            class_name=revised.class_of(key),
            first_frame=int(rows["frame"][0]),
            last_frame=int(rows["frame"][-1]),
            visible_frames=len(rows),
            confidence=round(float(confidence[k]), 3),
            frame=views[k][0],
            box=views[k][1],
            doubt=round(float(1 - (1 - strength).prod()), 3),
            reasons=tuple(text.format(twin=twin, jump=jump) for text in named),
            twin=twin,
            jump=jump,
            edited=key in revised.replay.changed,
        )
        ranked.append(fruit)
    return sorted(ranked, key=lambda fruit: (-fruit.doubt, fruit.confidence, fruit.id))


def _stabilised_centres(tracks: list[Rows]) -> list[NDArray[np.float64]]:
    """Each track's (T, 2) centres, less the camera's motion, taken as the median step of the fruit in view."""
    frames, centres = (np.concatenate([rows[name] for rows in tracks]) for name in ("frame", "x"))
    centres = np.c_[centres, np.concatenate([rows["y"] for rows in tracks])]
    shown, slots = np.unique(frames, return_inverse=True)
    ends = np.cumsum([len(rows) for rows in tracks])
    follows = np.diff(slots) == 1
    follows[ends[:-1] - 1] = False
    slot, steps = slots[1:][follows], np.diff(centres, axis=0)[follows]
    counts = np.bincount(slot, minlength=len(shown))
    middles, moved = (np.cumsum(counts) - counts + counts // 2)[counts > 0], np.zeros((len(shown), 2))
    for axis in range(2):
        moved[counts > 0, axis] = steps[np.lexsort((steps[:, axis], slot)), axis][middles]
    return np.split(centres - moved.cumsum(axis=0)[slots], ends[:-1])


def _nearest_lost_tracks(
    tracks: list[Rows], paths: list[NDArray[np.float64]], widths: NDArray[np.float64], within: float
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """For each track: the gap, in fruit widths, to the nearest one lost up to `within` frames before, and its index."""
    firsts, lasts = np.array([rows["frame"][[0, -1]] for rows in tracks]).T
    ends = np.array([path[-1] for path in paths])
    gaps, twins = np.full(len(tracks), np.inf), np.zeros(len(tracks), np.intp)
    for k, path in enumerate(paths):
        if len(lost := np.flatnonzero((lasts < firsts[k]) & (lasts >= firsts[k] - within))):
            distances = np.hypot(*(ends[lost] - path[0]).T) / np.maximum(widths[lost], widths[k])
            gaps[k], twins[k] = distances.min(), lost[distances.argmin()]
    return gaps, twins
