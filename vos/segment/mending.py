"""Mending a frame model with background points: it learns again from its own finds, less those like the points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vos.core.settings.segment import TrainSettings
from vos.core.types import Detections, Mask
from vos.nn.weights import save_model
from vos.segment.crops import Crops
from vos.segment.decoders import Levels
from vos.segment.examples import Example
from vos.segment.instances import SURE
from vos.segment.model import KIND, FrameModel, predict
from vos.segment.network import FrameNetwork
from vos.segment.objectives import MaskObjective
from vos.segment.targets import UNKNOWN
from vos.segment.teacher.views import View
from vos.segment.tiling import cover
from vos.segment.validation import Validation
from vos.training import Task
from vos.vision.boxes import centres

ALIKE, SOMEWHAT_ALIKE = 0.45, 0.3
"""The similarity to a background point from which a find is taken for background, and from which it is unknown."""


@dataclass(frozen=True)
class _Finds:
    """What the model finds in one view. Descriptors are (K, C), (clicked finds, C) and (background points, C)."""

    view: View
    mask: Mask
    detections: Detections
    descriptors: Tensor
    of_examples: Tensor
    of_background: Tensor


def relabel(model: FrameModel, views: Sequence[View]) -> tuple[list[Example], int]:
    """The model's finds in views at its working scale as labels, and how many were taken out.

    A find is taken out if it is like a background point, and more so than like any find that was clicked as fruit.
    """
    seen = [_find(model, view) for view in views]
    known = torch.cat([part for finds in seen for part in (finds.descriptors, finds.of_background)])
    mean, spread = known.mean(0), known.std(0, correction=0) + 1e-3

    def similarity(finds: _Finds, others: list[Tensor]) -> NDArray[np.float32]:
        ours, theirs = (F.normalize((part - mean) / spread) for part in (finds.descriptors, torch.cat(others)))
        return (ours @ theirs.T).numpy().max(axis=1, initial=0)

    examples, removed = [], 0
    for finds in seen:
        rival = similarity(finds, [each.of_background for each in seen])
        rival *= rival > similarity(finds, [each.of_examples for each in seen])
        is_wrong, is_fruit = rival > ALIKE, (rival <= SOMEWHAT_ALIKE) & (finds.detections.scores >= SURE)
        ids = np.r_[0, np.select([is_wrong, is_fruit], [0, is_fruit.cumsum()], UNKNOWN)].astype(np.uint16)
        classes = np.array([model.classes.index(name) for name in finds.detections.classes] or [-1] * len(rival), int)
        middles = (centres(finds.detections.boxes) - 0.5).astype(np.float32)
        view, mistakes = finds.view, np.r_[middles[is_wrong], finds.view.background]
        labels = ids[finds.mask], middles[is_fruit], view.background, np.r_[-1, classes[is_fruit]]
        examples.append(Example(view.frame, *labels, mistakes=mistakes))
        removed += int(is_wrong.sum())
    return examples, removed


def build_mending_task(model: FrameModel, examples: Sequence[Example], settings: TrainSettings) -> Task:
    """It takes over the model's network. Its thresholds stay, since its own finds cannot tell better ones."""
    network, about = model.network, model.description
    if settings.frozen_stride:
        network.freeze(settings.frozen_stride)
    weight = settings.centre_weight * about.has_centres
    settings = settings.model_copy(update={"crop": about.architecture.crop, "centre_weight": weight})
    look = partial(predict, network, about, model.compute, fruit_size=about.working_size)
    return Task(
        module=network,
        objective=MaskObjective(network, settings),
        batches=Crops(examples, about.working_size, settings),
        save=lambda folder: save_model(folder, KIND, about.model_dump(), network.state_dict()),
        picture=Validation((), examples, look).picture,
        rate_factors={"encoder.": settings.encoder_rate},
    )


@torch.no_grad()
def _find(model: FrameModel, view: View) -> _Finds:
    about, tiles = model.description, list[Levels]()
    with model.network.decoder.register_forward_pre_hook(lambda _, inputs: tiles.append(inputs[0])):
        found = predict(model.network, about, model.compute, view.frame, about.working_size).for_tracking().detections()
    assert found.mask is not None
    # A point on no find stands for a disc, which is numbered after the finds.
    regions, rivals = found.mask.astype(np.uint16), []
    for number, (x, y) in enumerate(view.background.astype(int).tolist(), len(found) + 1):
        if not (under := int(regions[y, x])):
            cv2.circle(regions, (x, y), round(about.working_size / 3), number, -1)
        rivals.append(under or number)
    descriptors = _pool(model.network, tiles, regions, len(found) + len(rivals) + 1)
    clicked = np.setdiff1d(found.mask[view.examples > 0], [0, *rivals]).tolist()
    own = descriptors[1 : len(found) + 1]
    return _Finds(view, found.mask, replace(found, foreground=None), own, descriptors[clicked], descriptors[rivals])


def _pool(network: FrameNetwork, tiles: Sequence[Levels], regions: Mask, count: int) -> Tensor:
    """(count, C): the mean encoder features of each id in `regions`, from the features of the frame's tiles."""
    (tall, tops), (wide, lefts) = (cover(network, side) for side in regions.shape)
    sums, areas = [], torch.zeros(count)
    for levels, (top, left) in zip(tiles, product(tops, lefts), strict=True):
        part = regions[top : top + tall, left : left + wide]
        rows, columns = np.nonzero(part)
        ids, totals = torch.from_numpy(part[rows, columns].astype(np.int64)), []
        for level in levels.values():
            cells = level[0].permute(1, 2, 0).cpu()
            values = cells[rows * cells.shape[0] // tall, columns * cells.shape[1] // wide].float()
            totals.append(torch.zeros(count, values.shape[1]).index_add_(0, ids, values))
        sums.append(torch.cat(totals, dim=1))
        areas += torch.bincount(ids, minlength=count)
    return torch.stack(sums).sum(0) / areas.clamp_min(1)[:, None]
