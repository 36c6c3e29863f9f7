"""Runs the `fast` tracker for pretraining: to make the refiner's training samples, and to score a run by its J&F."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import cycle, islice
from tempfile import gettempdir
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vos.core.clock import in_time
from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.core.settings.training import TrainingSettings
from vos.core.types import Mask, PathArg, Prediction
from vos.eval.scoring import evaluate
from vos.io.dataset import Dataset
from vos.nn.device import Compute
from vos.nn.encoders import PyramidEncoder
from vos.pretrain.clips import Clip
from vos.pretrain.episodes import Episode, make_episode
from vos.propagate.matching.tracker import MatchingTracker
from vos.propagate.plan import ids_in
from vos.propagate.refining.closeups import Closeup, Closeups
from vos.propagate.refining.tracker import label_free_tracker, refine

MOST_EPISODES, LEAST_EPISODES = 8, 2
STEPS_AN_EPISODE = 25
"""A run gets one probe episode for this many steps, so that scoring a short run does not outlast its training."""
LABELLED_CLIPS = 8
LABELLED_FRAMES = 60


class _CycleEnd(NamedTuple):
    """A frame on which an episode is back at its first frame, so that the true mask is known."""

    truth: Mask
    found: Prediction
    closeups: list[Closeup]


def _track(episode: Episode, encoder: PyramidEncoder, settings: PropagateSettings) -> Iterator[_CycleEnd]:
    (first, *later), truths = episode
    # An episode shows a part of a frame, which the tracker would otherwise enlarge.
    tracker = MatchingTracker(settings.model_copy(update={"pixels": truths[0].size}), encoder)
    yield _CycleEnd(truths[0], tracker.step(first, truths[0]), [])
    closeups = Closeups()
    if encoder.refiner is not None:
        closeups.start(first, truths[0], ids_in(truths[0]), tracker.cell)
    for time, frame in enumerate(later, 1):
        found = tracker.step(frame)
        taken = closeups.take(frame, found, tracker.motion)
        if time in truths:
            yield _CycleEnd(truths[time], found, taken)


def _with_truth(ends: Iterable[_CycleEnd]) -> Tensor:
    """(N, SIDE, SIDE, CHANNELS + 1) bytes: the refiner's inputs, and last the true mask."""
    samples = [
        np.dstack([maps, square.masks(truth, key)[..., 0]])
        for truth, _, closeups in ends
        for key, square, maps in closeups
    ]
    return torch.from_numpy(np.array(samples, np.uint8))


class EpisodeTracker:
    """Tracks an episode with the `fast` tracker, and returns the refiner's training samples from it."""

    def __init__(self, encoder: PyramidEncoder, settings: PropagateSettings) -> None:
        self._encoder, self._settings = deepcopy(encoder), settings

    def __call__(self, episode: Episode) -> Tensor:
        return _with_truth(_track(episode, self._encoder, self._settings))


def probe_episodes(settings: TrainingSettings) -> int:
    """How many episodes score a run. Under a budget in minutes, the clock cuts them short instead."""
    wanted = MOST_EPISODES if settings.minutes else settings.steps // STEPS_AN_EPISODE
    return min(max(wanted, LEAST_EPISODES), MOST_EPISODES)


class CycleProbe:
    """A label-free score: the tracker's J&F at the cycle ends of `episodes` episodes made from held-out clips.

    Where only a refiner learns, the tracker's results never change. They are computed once and kept in `cache`, an
    empty temporary file.
    """

    name = "cycle J&F on held-out video"

    def __init__(self, clips: Sequence[Clip], settings: PropagateSettings, cache: IO[bytes], episodes: int) -> None:
        self._clips, self._settings, self._cache = clips, settings, cache
        self._episodes, self._cached, self._is_first = episodes, 0, True

    def __call__(self, encoder: PyramidEncoder) -> float:
        encoder, truths, results = deepcopy(encoder), {}, {}
        if (refiner := encoder.refiner) is not None:
            Compute.choose(self._settings.device, self._settings.precision).freeze(refiner)
        for number, ends in enumerate(self._read_cache() if self._cached else self._tracked(encoder)):
            truths[str(number)] = [truth for truth, _, _ in ends]
            results[str(number)] = [
                (refine(found, closeups, refiner) if refiner and refiner.has_learnt else found).mask
                for _, found, closeups in ends
            ]
        return 100 * evaluate(truths, results).jf

    def samples(self) -> Tensor:
        """The refiner's samples from the first cached episode, as `EpisodeTracker` gives them. Empty without one."""
        return _with_truth(next(self._read_cache(), []))

    def _tracked(self, encoder: PyramidEncoder) -> Iterator[list[_CycleEnd]]:
        random = np.random.default_rng(0)
        clips: Iterable[Clip] = islice(cycle(self._clips), self._episodes)
        if self._is_first:  # Later calls score the episodes that this one has time for.
            clips, self._is_first = in_time(clips, share=0.3, least=LEAST_EPISODES), False
        for count, clip in enumerate(clips, 1):
            self._episodes = count
            if (episode := make_episode(clip, random)).truths[0].any():
                ends = list(_track(episode, encoder, self._settings))
                if encoder.refiner is not None:
                    self._write_cache(ends)
                yield ends

    def _write_cache(self, ends: list[_CycleEnd]) -> None:
        try:
            pickle.dump(ends, self._cache, pickle.HIGHEST_PROTOCOL)
            self._cache.flush()
        except OSError as error:
            with suppress(OSError):  # Closing it later would flush, and fail, again.
                self._cache.close()
            remedy = "Free 1 GB there, or set TMPDIR to another folder, and run the same command again."
            raise VosError(f"cannot hold the probe's cache ({error.strerror})", remedy, path=gettempdir()) from error
        self._cached += 1

    def _read_cache(self) -> Iterator[list[_CycleEnd]]:
        self._cache.seek(0)
        return (pickle.load(self._cache) for _ in range(self._cached))


class LabelledProbe:
    """J&F of propagating each labelled clip's first mask to its later labelled frames."""

    name = "J&F on the labelled clips"

    def __init__(self, dataset: PathArg, split: str | None, settings: PropagateSettings) -> None:
        self._settings = settings
        self._clips = [clip for clip in Dataset(dataset, split).sequences if len(clip.labels) > 2][:LABELLED_CLIPS]
        self._scored = self._clips[:0]
        for clip in self._clips:
            clip.require_motion()
        if not self._clips:
            raise VosError("has no clip with three labelled frames", "Label more, or leave out --probe.", path=dataset)

    def __call__(self, encoder: PyramidEncoder) -> float:
        tracker = label_free_tracker(self._settings, deepcopy(encoder))
        truths, results = {}, {}
        for clip in self._scored or in_time(self._clips, share=0.3):
            labelled = sorted(clip.labels)
            positions = range(labelled[0], min(labelled[-1], max(labelled[2], labelled[0] + LABELLED_FRAMES)) + 1)
            truth = {index: clip.labels[index].mask(clip.video.size) for index in labelled if index in positions}
            tracker.reset()
            found = (
                (index, tracker.step(frame, truth[index] if index == positions[0] else None).mask)
                for index, frame in zip(positions, clip.video.read(positions), strict=True)
            )
            truths[clip.name], results[clip.name] = truth, {index: mask for index, mask in found if index in truth}
        self._scored = self._clips[: len(truths)]  # Later calls score those that the first had time for.
        # Labels without track ids can only be scored as foreground.
        linked = all(labels.has_ids for clip in self._clips for labels in clip.labels.values())
        return 100 * evaluate(truths, results, foreground=not linked).jf

    def digest(self) -> list[str]:
        return [clip.digest() for clip in self._clips]
