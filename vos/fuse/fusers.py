"""The two fusers: the paper's weighted mean, and a trained network."""

from dataclasses import dataclass

import torch
from pydantic import BaseModel

from vos.core.settings.fuse import MEAN_WEIGHT
from vos.core.types import Evidence, PathArg, Probability
from vos.fuse.network import FusionNetwork, stack
from vos.nn.device import Compute
from vos.nn.weights import load_weights, read_config

KIND = "fusion"


class Description(BaseModel):
    """The `config` of a fusion network's `model.json`."""

    width: int


@dataclass(frozen=True)
class WeightedMean:
    weight: float = MEAN_WEIGHT
    """Propagation's."""

    def __call__(self, evidence: Evidence) -> Probability:
        return (1 - self.weight) * evidence.static + self.weight * evidence.temporal


class NetworkFuser:
    """The network that `vos fuse` left in `run`."""

    def __init__(self, run: PathArg, compute: Compute) -> None:
        self._network, self._compute = FusionNetwork(read_config(run, KIND, Description).width), compute
        load_weights(run, self._network)
        self._network.to(compute.device).eval()

    @torch.no_grad()
    def __call__(self, evidence: Evidence) -> Probability:
        with self._compute.autocast():
            logits = self._network(stack(evidence, self._compute.device)[None])
        return logits[0].sigmoid().cpu().numpy()
