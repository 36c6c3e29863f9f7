"""Mending a frame model with background points: self-training on its own detections, less those like a point."""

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
from vos.segment.instances import SURE
from vos.segment.model import KIND, FrameModel, predict
from vos.segment.network import FrameNetwork
from vos.segment.objectives import MaskObjective
from vos.segment.samples import Sample
from vos.segment.targets import UNKNOWN
from vos.segment.teacher.views import View
from vos.segment.tiling import cover
from vos.segment.validation import Validation
from vos.training import Task
from vos.vision.boxes import centres

BACKGROUND_FROM, IGNORED_FROM = 0.45, 0.3
"""The cosine similarity to a background point from which a detection becomes background, or is ignored."""


@dataclass(frozen=True)
class _Detected:
    """One view's detections, with (N, C) features of each, of those clicked as fruit, and of the background points."""

    view: View
    detections: Detections
    descriptors: Tensor
    of_clicked: Tensor
    of_background: Tensor


def relabel(model: FrameModel, views: Sequence[View]) -> tuple[list[Sample], int]:
    """Pseudo-labels from the model's detections in views at its working scale, and how many were removed.

    A detection is removed if it resembles a background point more than any detection that was clicked as fruit.
    """
    seen = [_detect(model, view) for view in views]
    known = torch.cat([part for detected in seen for part in (detected.descriptors, detected.of_background)])
    mean, spread = known.mean(0), known.std(0, correction=0) + 1e-3

    def similarity(detected: _Detected, others: list[Tensor]) -> NDArray[np.float32]:
        ours, theirs = (F.normalize((part - mean) / spread) for part in (detected.descriptors, torch.cat(others)))
        return (ours @ theirs.T).numpy().max(axis=1, initial=0)

    samples, removed = [], 0
    for detected in seen:
        view, found = detected.view, detected.detections
        negative = similarity(detected, [each.of_background for each in seen])
        negative *= negative > similarity(detected, [each.of_clicked for each in seen])
        is_wrong, is_fruit = negative > BACKGROUND_FROM, (negative <= IGNORED_FROM) & (found.scores >= SURE)
        ids = np.r_[0, np.select([is_wrong, is_fruit], [0, is_fruit.cumsum()], UNKNOWN)].astype(np.uint16)
        classes = np.array([model.classes.index(name) for name in found.classes] or [-1] * len(found), int)
        points = (centres(found.boxes) - 0.5).astype(np.float32)
        labels = ids[found.mask], points[is_fruit], view.background, np.r_[-1, classes[is_fruit]]
        samples.append(Sample(view.frame, *labels, hard_negatives=np.r_[points[is_wrong], view.background]))
        removed += int(is_wrong.sum())
    return samples, removed


def build_mending_task(model: FrameModel, samples: Sequence[Sample], settings: TrainSettings) -> Task:
    """Fine-tunes the model's network in place. Its thresholds stay, since pseudo-labels cannot calibrate them."""
    network, about = model.network, model.description
    if settings.frozen_stride:
        network.freeze(settings.frozen_stride)
    weight = settings.centre_weight * about.has_centres
    settings = settings.model_copy(update={"crop": about.architecture.crop, "centre_weight": weight})
    run = partial(predict, network, about, model.compute, fruit_size=about.working_size)
    return Task(
        module=network,
        objective=MaskObjective(network, settings),
        batches=Crops(samples, about.working_size, settings),
        save=lambda folder: save_model(folder, KIND, about.model_dump(), network.state_dict()),
        picture=Validation((), samples, run).picture,
        rate_factors={"encoder.": settings.encoder_rate},
    )


@torch.no_grad()
def _detect(model: FrameModel, view: View) -> _Detected:
    about, tiles = model.description, list[Levels]()
    with model.network.decoder.register_forward_pre_hook(lambda _, inputs: tiles.append(inputs[0])):
        found = predict(model.network, about, model.compute, view.frame, about.working_size).for_tracking().detections()
    assert found.mask is not None
    # A background point on no detection stands for a disc, which is numbered after the detections.
    regions, negatives = found.mask.astype(np.uint16), []
    for number, (x, y) in enumerate(view.background.astype(int).tolist(), len(found) + 1):
        if not (under := int(regions[y, x])):
            cv2.circle(regions, (x, y), round(about.working_size / 3), number, -1)
        negatives.append(under or number)
    descriptors = _pool(model.network, tiles, regions, len(found) + len(negatives) + 1)
    clicked = np.setdiff1d(found.mask[view.examples > 0], [0, *negatives]).tolist()
    own = descriptors[1 : len(found) + 1]
    return _Detected(view, replace(found, foreground=None), own, descriptors[clicked], descriptors[negatives])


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
