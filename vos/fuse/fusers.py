"""The two fusers: the paper's weighted mean, and a trained network."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from pydantic import BaseModel, PositiveFloat

from vos.core.settings.fuse import MEAN_WEIGHT
from vos.core.types import Evidence, PathArg, Probability
from vos.fuse.network import FusionNetwork, stack
from vos.nn.device import Compute
from vos.nn.weights import load_weights, read_config
from vos.vision.scaling import shrink

KIND = "fusion"


class Description(BaseModel):
    """The `config` of a fusion network's `model.json`."""

    width: int
    fruit_size: PositiveFloat | None = None
    """How wide the fruit were in its training crops. Without it, frames are fused at their own size."""


@dataclass(frozen=True)
class WeightedMean:
    weight: float = MEAN_WEIGHT
    """Propagation's."""

    def __call__(self, evidence: Evidence) -> Probability:
        return (1 - self.weight) * evidence.static + self.weight * evidence.temporal


def rescaled(evidence: Evidence, scale: float) -> Evidence:
    """It is never enlarged."""
    size = [max(1, round(side * scale)) for side in evidence.frame.shape[1::-1]]
    return Evidence(*(shrink(part, size) for part in evidence)) if scale < 1 else evidence


class NetworkFuser:
    """The network that `vos fuse` left in `run`. Fruit wider than it learnt from are scaled down to that width."""

    def __init__(self, run: PathArg, compute: Compute, *, fruit_size: float | None = None) -> None:
        about = read_config(run, KIND, Description)
        self._network, self._compute = FusionNetwork(about.width), compute
        self._scale = about.fruit_size / fruit_size if about.fruit_size and fruit_size else 1
        load_weights(run, self._network)
        self._network.to(compute.device).eval()

    @torch.no_grad()
    def __call__(self, evidence: Evidence) -> Probability:
        with self._compute.autocast():
            logits = self._network(stack(rescaled(evidence, self._scale), self._compute.device)[None])
        return np.asarray(cv2.resize(logits[0].sigmoid().cpu().numpy(), evidence.frame.shape[1::-1]))
