"""Scores masks: reads each pair once, and sums up J, F, pixels and tracks."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import Pool
from signal import SIG_IGN, SIGINT, signal

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.core.types import Progress
from vos.eval.frame import score_frame
from vos.eval.overlap import FrameScore, Ints, Overlap, ids_in, measure_overlap, pair_ids
from vos.eval.pixels import ForegroundTally
from vos.eval.protocol import score_objects
from vos.eval.result import SequenceScore
from vos.eval.sources import FramePair, SequencePair, load, load_pair
from vos.eval.tracking import FrameOverlap, score_tracking
from vos.io.masks.ids import Decoded

_FRAMES_A_TASK = 16
_workers_pairs: list[FramePair] = []
"""Filled in each worker process, so that a task is only an index."""


def score_masks(
    sequences: Sequence[SequencePair], settings: EvalSettings, workers: int, progress: Progress
) -> tuple[list[SequenceScore], ForegroundTally]:
    pairs = [pair for sequence in sequences for pair in sequence.frames]
    scores, pixels = [], ForegroundTally()
    with closing(_measure_all(pairs, settings, workers)) as measured:
        for sequence in sequences:
            frames = []
            for each in islice(measured, len(sequence.frames)):
                frames.append(each)
                pixels.add_measured(each.confusion, each.count_error)
                progress("Scoring", pixels.pictures, len(pairs))
            objects = score_objects(sequence.name, load(sequence.first), [each.score for each in frames], settings)
            if settings.foreground:
                scores.append(SequenceScore(sequence.name, sequence.frames, objects))
            else:
                tracking = score_tracking([_frame_overlap(each.tracked) for each in frames])
                scores.append(SequenceScore.of_tracks(sequence.name, tracking, sequence.frames, objects))
    if not any(each.objects for each in scores):
        raise VosError("no scored frame holds a true object", "Check that the true masks are not empty.")
    return scores, pixels


@dataclass(frozen=True)
class _Measured:
    score: FrameScore
    tracked: Overlap
    """The overlap for tracking metrics, which treat void as MOTS does."""
    confusion: Ints
    count_error: int


def _measure_all(pairs: Sequence[FramePair], settings: EvalSettings, workers: int) -> Generator[_Measured, None, None]:
    workers = min(workers, len(pairs) // (2 * _FRAMES_A_TASK))
    if workers <= 1:
        yield from (_measure(pair, settings) for pair in pairs)
        return
    # Not threads: on arrays this small, NumPy holds the GIL.
    with Pool(workers, _start_worker, (pairs,)) as pool:
        yield from pool.imap(partial(_measure_at, settings), range(len(pairs)), chunksize=_FRAMES_A_TASK)


def _start_worker(pairs: Sequence[FramePair]) -> None:
    signal(SIGINT, SIG_IGN)  # Ctrl-C is for the parent.
    _workers_pairs.extend(pairs)
    # Freeing one large block raises glibc's mmap threshold, which saves page faults on every frame.
    np.empty(2**24, np.uint8)


def _measure_at(settings: EvalSettings, index: int) -> _Measured:
    return _measure(_workers_pairs[index], settings)


def _measure(pair: FramePair, settings: EvalSettings) -> _Measured:
    truth, predicted = load_pair(pair)
    true_ids, predicted_ids = truth.ids, predicted.ids
    if settings.foreground:
        true_ids, predicted_ids = (true_ids > 0).view(np.uint8), (predicted_ids > 0).view(np.uint8)
    ignored = 0
    if truth.void is not None and settings.task == "unsupervised":
        predicted_ids, ignored = predicted_ids * ~truth.void, int(truth.void.sum())
    score = score_frame(true_ids, predicted_ids, all_pairs=settings.late_objects or settings.task == "unsupervised")
    counts = len(score.overlap.truth_ids), len(score.overlap.predicted_ids)
    if settings.foreground:
        counts = len(ids_in(truth.instances())), len(ids_in(predicted.instances()))
    tracked = score.overlap if truth.void is None or settings.foreground else _outside_void(truth, predicted)
    confusion = score.overlap.confusion - np.array([[ignored, 0], [0, 0]])
    return _Measured(score, tracked, confusion, abs(counts[0] - counts[1]))


def _outside_void(truth: Decoded, predicted: Decoded) -> Overlap:
    """MOTS leaves out a predicted object that lies mostly in the ignored region, and keeps the others whole."""
    areas = np.bincount(predicted.ids[predicted.ids > 0], minlength=1)
    is_ignored = 2 * np.bincount(predicted.ids[truth.void], minlength=len(areas)) > areas
    return measure_overlap(truth.ids, predicted.ids * ~is_ignored[predicted.ids])


def _frame_overlap(overlap: Overlap) -> FrameOverlap:
    true, predicted = pair_ids(overlap.pairs)
    places = overlap.truth_ids.searchsorted(true), overlap.predicted_ids.searchsorted(predicted)
    return FrameOverlap(overlap.truth_ids, overlap.predicted_ids, *places, overlap.iou)
