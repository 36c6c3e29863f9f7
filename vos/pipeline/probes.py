"""The `fast` tracker at work inside pretraining: making the refiner's examples, and scoring a run by its J&F."""

import pickle
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import cycle, islice
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vos.core.clock import in_time
from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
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

EPISODES = 8
LABELLED_CLIPS = 8
LABELLED_FRAMES = 60


class _Return(NamedTuple):
    """A frame on which an episode is at its start."""

    truth: Mask
    found: Prediction
    closeups: list[Closeup]


def _follow(episode: Episode, encoder: PyramidEncoder, settings: PropagateSettings) -> Iterator[_Return]:
    (first, *later), truths = episode
    # An episode shows a part of a frame, which the tracker would otherwise enlarge.
    tracker = MatchingTracker(settings.model_copy(update={"pixels": truths[0].size}), encoder)
    yield _Return(truths[0], tracker.step(first, truths[0]), [])
    closeups = Closeups()
    if encoder.refiner is not None:
        closeups.start(first, truths[0], ids_in(truths[0]), tracker.cell)
    for time, frame in enumerate(later, 1):
        found = tracker.step(frame)
        taken = closeups.take(frame, found, tracker.motion)
        if time in truths:
            yield _Return(truths[time], found, taken)


class Follower:
    """Tracks an episode with the `fast` tracker, and gives the close-ups at its returns, each with its true mask."""

    def __init__(self, encoder: PyramidEncoder, settings: PropagateSettings) -> None:
        self._encoder, self._settings = deepcopy(encoder), settings

    def __call__(self, episode: Episode) -> Tensor:
        examples = [
            np.dstack([maps, square.masks(truth, key)[..., 0]])
            for truth, _, closeups in _follow(episode, self._encoder, self._settings)
            for key, square, maps in closeups
        ]
        return torch.from_numpy(np.array(examples, np.uint8))


class CycleProbe:
    """Needs no labels: the tracker follows episodes made from held-out clips, and is scored wherever they return.

    Where only a refiner learns, they are followed once, and kept in the empty file `spool`.
    """

    name = "cycle J&F on held-out video"

    def __init__(self, clips: Sequence[Clip], settings: PropagateSettings, spool: IO[bytes]) -> None:
        self._clips, self._settings, self._spool = clips, settings, spool
        self._spooled = 0
        self._episodes: int | None = None
        """How many the first call had time for. Later calls score the same ones."""

    def __call__(self, encoder: PyramidEncoder) -> float:
        encoder = Compute.choose(self._settings.device, self._settings.precision).freeze(deepcopy(encoder))
        refiner, truths, results = encoder.refiner, {}, {}
        for number, returns in enumerate(self._replayed() if self._spooled else self._followed(encoder)):
            truths[str(number)] = [truth for truth, _, _ in returns]
            results[str(number)] = [
                (refine(found, closeups, refiner) if refiner and refiner.has_learnt else found).mask
                for _, found, closeups in returns
            ]
        return 100 * evaluate(truths, results).jf

    def _followed(self, encoder: PyramidEncoder) -> Iterator[list[_Return]]:
        random = np.random.default_rng(0)
        clips = islice(cycle(self._clips), self._episodes or EPISODES)
        for count, clip in enumerate(clips if self._episodes else in_time(clips, share=0.3, least=2), 1):
            self._episodes = count
            if (episode := make_episode(clip, random)).truths[0].any():
                returns = list(_follow(episode, encoder, self._settings))
                if encoder.refiner is not None:
                    pickle.dump(returns, self._spool, pickle.HIGHEST_PROTOCOL)
                    self._spooled += 1
                yield returns

    def _replayed(self) -> Iterator[list[_Return]]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._spooled))


class LabelledProbe:
    """The first mask of each labelled clip is carried to the later ones."""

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
        # Ids that mean nothing from frame to frame can only be scored as one class.
        linked = all(labels.has_ids for clip in self._clips for labels in clip.labels.values())
        return 100 * evaluate(truths, results, foreground=not linked).jf

    def digest(self) -> list[str]:
        return [clip.digest() for clip in self._clips]
