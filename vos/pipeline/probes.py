"""The `fast` tracker at work inside pretraining: making the refiner's examples, and scoring a run by its J&F."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from vos.core.errors import VosError
from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame, PathArg
from vos.eval.scoring import evaluate
from vos.io.dataset import Dataset
from vos.nn.encoders import PyramidEncoder
from vos.pretrain.clips import Clip
from vos.pretrain.episodes import Episode, make_episode
from vos.propagate.matching.tracker import MatchingTracker
from vos.propagate.plan import ids_in
from vos.propagate.refining.closeups import Closeups
from vos.propagate.refining.tracker import label_free_tracker

EPISODES = 8
LABELLED_CLIPS = 8
LABELLED_FRAMES = 60


class CycleProbe:
    """Needs no labels: the tracker follows episodes made from held-out clips, and is scored wherever they return."""

    name = "cycle J&F on held-out video"

    def __init__(self, clips: Sequence[Clip], settings: PropagateSettings) -> None:
        self._clips, self._settings = clips, settings

    def __call__(self, encoder: PyramidEncoder) -> float:
        random, truths, results = np.random.default_rng(0), {}, {}
        for number, clip in zip(range(EPISODES), cycle(self._clips)):
            frames, truth = make_episode(clip, random)
            if not truth[0].any():
                continue
            tracker = label_free_tracker(_fitted(self._settings, frames[0]), deepcopy(encoder))
            masks = [tracker.step(frame, None if time else truth[0]).mask for time, frame in enumerate(frames)]
            truths[str(number)], results[str(number)] = list(truth.values()), [masks[time] for time in truth]
        return 100 * evaluate(truths, results).jf


class Follower:
    """Implements `Follow`, for the outline cycle."""

    def __init__(self, encoder: PyramidEncoder, settings: PropagateSettings) -> None:
        self._encoder, self._settings = deepcopy(encoder), settings

    def __call__(self, episode: Episode) -> Tensor:
        (first, *later), truths = episode
        tracker, closeups = MatchingTracker(_fitted(self._settings, first), self._encoder), Closeups()
        tracker.step(first, truths[0])
        closeups.start(first, truths[0], ids_in(truths[0]), tracker.cell)
        examples = []
        for time, frame in enumerate(later, 1):
            taken = closeups.take(frame, tracker.step(frame), tracker.motion)
            if time in truths:
                examples += [np.dstack([maps, square.masks(truths[time], key)[..., 0]]) for key, square, maps in taken]
        return torch.from_numpy(np.array(examples, np.uint8))


def _fitted(settings: PropagateSettings, frame: Frame) -> PropagateSettings:
    """An episode shows a part of a frame, which the tracker would otherwise enlarge."""
    return settings.model_copy(update={"pixels": frame.shape[0] * frame.shape[1]})


class LabelledProbe:
    """The first mask of each labelled clip is carried to the later ones."""

    name = "J&F on the labelled clips"

    def __init__(self, dataset: PathArg, split: str | None, settings: PropagateSettings) -> None:
        self._settings = settings
        self._clips = [clip for clip in Dataset(dataset, split).sequences if len(clip.labels) > 2][:LABELLED_CLIPS]
        for clip in self._clips:
            clip.require_motion()
        if not self._clips:
            raise VosError("has no clip with three labelled frames", "Label more, or leave out --probe.", path=dataset)

    def __call__(self, encoder: PyramidEncoder) -> float:
        tracker = label_free_tracker(self._settings, deepcopy(encoder))
        truths, results = {}, {}
        for clip in self._clips:
            labelled = sorted(clip.labels)
            positions = range(labelled[0], min(labelled[-1], max(labelled[2], labelled[0] + LABELLED_FRAMES)) + 1)
            truth = {index: clip.labels[index].mask(clip.video.size) for index in labelled if index in positions}
            tracker.reset()
            found = (
                (index, tracker.step(frame, truth[index] if index == positions[0] else None).mask)
                for index, frame in zip(positions, clip.video.read(positions), strict=True)
            )
            truths[clip.name], results[clip.name] = truth, {index: mask for index, mask in found if index in truth}
        # Ids that mean nothing from frame to frame can only be scored as one class.
        linked = all(labels.has_ids for clip in self._clips for labels in clip.labels.values())
        return 100 * evaluate(truths, results, foreground=not linked).jf

    def digest(self) -> list[str]:
        return [clip.digest() for clip in self._clips]
