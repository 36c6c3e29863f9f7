"""The two fusers: the paper's weighted mean, and a trained network."""

from dataclasses import dataclass
from pathlib import Path

import torch

from vos.core.errors import VosError
from vos.core.settings.fuse import MEAN_WEIGHT
from vos.core.types import Evidence, PathArg, Probability
from vos.fuse.network import FusionNetwork, stack
from vos.nn.device import Compute
from vos.nn.weights import DESCRIPTION, load_weights, read_config

KIND = "fusion"


@dataclass(frozen=True)
class WeightedMean:
    weight: float = MEAN_WEIGHT
    """Propagation's."""

    def __call__(self, evidence: Evidence) -> Probability:
        return (1 - self.weight) * evidence.static + self.weight * evidence.temporal


class NetworkFuser:
    """The network that `vos fuse` left in `run`."""

    def __init__(self, run: PathArg, compute: Compute) -> None:
        if not isinstance(width := read_config(run, KIND).get("width"), int):
            raise VosError("is damaged", "Copy it again, or train again.", path=Path(run) / DESCRIPTION)
        self._network, self._compute = FusionNetwork(width), compute
        load_weights(run, self._network)
        self._network.to(compute.device).eval()

    @torch.no_grad()
    def __call__(self, evidence: Evidence) -> Probability:
        with self._compute.autocast():
            logits = self._network(stack(evidence, self._compute.device)[None])
        return logits[0].sigmoid().cpu().numpy()
