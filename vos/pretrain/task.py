"""Pretraining as a task for the one training loop."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate

from vos.core.protocols import Encoder
from vos.core.settings.pretrain import PretrainSettings
from vos.nn.encoders import PyramidEncoder, describe
from vos.nn.layers import Branch, Layers
from vos.pretrain.clips import Clip, ClipPool
from vos.pretrain.outlines import OutlineCycle, TrackEpisode
from vos.pretrain.picture import draw_matches, draw_outlines
from vos.pretrain.timecycle import TimeCycle
from vos.pretrain.walk import RandomWalk
from vos.training import Task
from vos.training.task import Batch


def build_objective(encoder: Encoder, settings: PretrainSettings) -> TimeCycle | RandomWalk:
    temperature, frames = settings.temperature, settings.cycle_frames
    if settings.objective == "timecycle":
        return TimeCycle(encoder, temperature=temperature, frames=frames, side=settings.crop, patch=settings.patch)
    return RandomWalk(
        encoder, temperature=temperature, frames=frames, edge_dropout=settings.edge_dropout, side=settings.crop
    )


def starting_encoder(settings: PretrainSettings) -> PyramidEncoder:
    """The backbone, with the refiner or head that the objective fits. Untrained, neither changes any result."""
    branch = Branch(backbone=settings.encoder, layers=settings.layers, unstride=settings.from_scratch)
    main = Layers(branch, pretrained=not settings.from_scratch)
    main.fits_statistics = settings.from_scratch
    main.requires_grad_(settings.backbone_rate > 0)
    about = describe(branch).model_copy(update={"refiner" if settings.refines else "head": settings.head})
    return PyramidEncoder(about, stride=8 if settings.from_scratch else 4, main=main)


def build_task(
    pool: ClipPool,
    settings: PretrainSettings,
    *,
    tracker: Callable[[PyramidEncoder], TrackEpisode],
    probe: Callable[[PyramidEncoder], float],
    score_name: str,
    shown: Clip,
    shown_samples: Callable[[], torch.Tensor],
) -> Task:
    """`tracker` builds a tracker on an encoder.

    `samples.jpg` is drawn from `shown_samples`, the close-ups that the probe has tracked, or else from `shown`.
    """
    encoder = starting_encoder(settings)
    objective: OutlineCycle | TimeCycle | RandomWalk
    if (refiner := encoder.refiner) is not None:
        track = tracker(encoder)
        objective = OutlineCycle(refiner, pool, track, batch=settings.batch)
        batches, picture = objective.sample, lambda: draw_outlines(shown_samples(), shown, track, refiner)
    else:
        objective = build_objective(encoder, settings)
        batches = partial(_crops, objective.sample, pool, settings.batch)
        picture = partial(draw_matches, shown, {"before": deepcopy(encoder).eval(), "after": encoder})
    return Task(
        module=objective.to(memory_format=torch.channels_last),  # type: ignore[call-overload]
        objective=objective,
        batches=batches,
        save=encoder.save,
        probe=lambda: probe(encoder),
        score_name=score_name,
        least_gain=settings.least_gain,
        picture=picture,
        rate_factors={"encoder.branches.": settings.backbone_rate},
    )


def _crops(
    sample: Callable[[Clip, np.random.Generator], Any], pool: ClipPool, count: int, seed: int, step: int, rank: int
) -> Batch:
    random, clips = np.random.default_rng([seed, step, rank, 1]), pool.at(seed, step, rank)
    return dict(default_collate([sample(clips[index], random) for index in random.integers(len(clips), size=count)]))
