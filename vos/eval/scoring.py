"""`vos.evaluate`: reads each pair of masks once, and sums up."""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import Pool
from os import PathLike
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal
from typing import Any

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.eval.frame import FrameScore, score_frame
from vos.eval.overlap import Ints, ids_in
from vos.eval.pixels import ForegroundTally
from vos.eval.protocol import score_objects
from vos.eval.result import Evaluation, ObjectScore, SequenceScore
from vos.eval.series import count_id_switches
from vos.eval.sources import Scorable, Shot, load, open_truth, pair_up
from vos.io.dataset import Dataset
from vos.io.labels.names import listed
from vos.io.masks import check_size
from vos.io.masks.ids import Decoded, two_valued

_SHOTS_A_TASK = 16


def evaluate(
    truth: Dataset | Scorable,
    results: Scorable,
    *,
    split: str | None = None,
    classes: Collection[str] | None = None,
    resolution: str | None = None,
    config: PathArg | None = None,
    settings: EvalSettings | None = None,
    workers: int = 1,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Score results against true masks, by the official DAVIS protocol unless `options` (see `EvalSettings`) say not.

    Each side is a path, one sequence of masks, or a dict of sequences by name. A sequence is a (T, H, W) array, masks
    or predictions in order, or a dict of masks by frame position. More than one of `workers` starts processes.
    """
    settings = EvalSettings.load(config, settings, **options)
    if isinstance(truth, str | PathLike):
        truth = open_truth(truth, results, settings, split=split, classes=classes, resolution=resolution)
    pairings = pair_up(truth, results, settings)
    shots = [shot for pairing in pairings for shot in pairing.shots]
    sequences, pixels = [], ForegroundTally()
    with closing(_measure_all(shots, settings, workers)) as measured:
        for pairing in pairings:
            frames = []
            for each in islice(measured, len(pairing.shots)):
                frames.append(each.score)
                pixels.add_measured(each.confusion, each.count_error)
                progress("Scoring", pixels.pictures, len(shots))
            objects = score_objects(pairing.name, load(pairing.first), frames, settings)
            sequences.append(SequenceScore(pairing.name, pairing.shots, objects, count_id_switches(frames)))
    objects = [each for sequence in sequences for each in sequence.objects]
    if not objects:
        raise VosError("no scored frame holds a true object", "Check that the true masks are not empty.")
    dataset = truth if isinstance(truth, Dataset) else None
    return Evaluation(
        settings, dataset.split if dataset else split, sequences, objects, pixels, _notes(objects), dataset
    )


@dataclass(frozen=True)
class _Measured:
    score: FrameScore
    confusion: Ints
    count_error: int


def _measure_all(shots: Sequence[Shot], settings: EvalSettings, workers: int) -> Generator[_Measured, None, None]:
    measure = partial(_measure, settings=settings)
    workers = min(workers, len(shots) // (2 * _SHOTS_A_TASK))
    if workers <= 1:
        yield from map(measure, shots)
        return
    # Processes, since NumPy holds the interpreter's lock on arrays as small as boundaries. Ctrl-C is for the parent.
    with Pool(workers, initializer=signal, initargs=(SIGINT, SIG_IGN)) as pool:
        yield from pool.imap(measure, shots, chunksize=_SHOTS_A_TASK)


def load_shot(shot: Shot) -> tuple[Decoded, Decoded]:
    """The true mask and the predicted one."""
    truth, predicted = load(shot.truth), load(shot.predicted)
    path = shot.predicted if isinstance(shot.predicted, Path) else None
    check_size(predicted.ids, truth.ids.shape, path, of=f"the true mask of frame {shot.name}")
    if predicted.void is not None and truth.void is None and not predicted.ids.any():
        # Nobody predicts void: this is a 0/255 mask that was given a palette.
        predicted = two_valued(predicted.void)
    return truth, predicted


def _measure(shot: Shot, settings: EvalSettings) -> _Measured:
    truth, predicted = load_shot(shot)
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
    return _Measured(score, score.overlap.confusion - np.array([[ignored, 0], [0, 0]]), abs(counts[0] - counts[1]))


def _notes(objects: Sequence[ObjectScore]) -> list[str]:
    unseen = [each.name for each in objects if not each.visible.any()]
    if not unseen:
        return []
    return [f"No scored frame shows {listed(unseen)}. An empty mask scores 100 there; --visible leaves them out."]
