"""What the objects look like, as against everything else.

Matching can only find what an earlier frame showed. This also recognises the side of a fruit that a leaf uncovers.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vos.propagate.matching.labels import Labels

HIDDEN = 64
BATCH = 1024
FIRST_STEPS = 60
KEPT = 16 * BATCH
SURE = 3.0
"""Logits are capped here: the classifier has seen one frame, and is surer than it should be."""


class Appearance:
    """A small classifier over cells' features, fitted to a given mask and then nudged by each result."""

    def __init__(self, cells: Tensor, targets: Tensor) -> None:
        self.cells, self.targets = cells, targets
        generator = torch.Generator().manual_seed(0)  # Its own, since trackers may run on several threads.
        layers = _linear(cells.shape[1], HIDDEN, generator), nn.ReLU(), _linear(HIDDEN, 1, generator)
        self.network = nn.Sequential(*layers)
        self.network.to(cells.device)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), lr=1e-2, weight_decay=0.1, fused=True)

    @classmethod
    def fit(cls, features: Tensor, labels: Labels) -> "Appearance":
        appearance = cls(*_examples(features, labels, KEPT, seed=0))
        for step in range(FIRST_STEPS):
            appearance._learn(appearance.cells[:0], appearance.targets[:0], step)
        return appearance

    def adapt(self, features: Tensor, labels: Labels, frame: int) -> None:
        self._learn(*_examples(features, labels, BATCH // 2, seed=frame), frame)

    def revise(self, features: Tensor, labels: Labels, weight: float) -> None:
        """Move each cell's odds of showing an object towards the classifier's."""
        where = labels.occupied()
        opinion = self.network(_inputs(features[where]))[:, 0].clamp(-SURE, SURE)
        before = labels.shares[where].sum(1)
        after = (before.logit(0.01) + weight * opinion).sigmoid()
        labels.shares[where] *= (after / before.clamp_min(0.01))[:, None]

    def state_dict(self) -> dict[str, Any]:
        parts = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        return {"cells": self.cells, "targets": self.targets, **copy.deepcopy(parts)}

    @classmethod
    def from_state(cls, state: dict[str, Any], device: torch.device) -> "Appearance":
        appearance = cls(state["cells"].to(device), state["targets"].to(device))
        appearance.network.load_state_dict(state["network"])
        appearance.optimizer.load_state_dict(copy.deepcopy(state["optimizer"]))
        return appearance

    def _learn(self, cells: Tensor, targets: Tensor, step: int) -> None:
        """One step on these examples, with the batch filled up from the given mask's."""
        generator = torch.Generator().manual_seed(step)
        given = torch.randint(KEPT, (BATCH - len(cells),), generator=generator)
        cells, targets = torch.cat([self.cells[given], cells]), torch.cat([self.targets[given], targets])
        dropout = (torch.rand(cells.shape, generator=generator) > 0.2).to(cells.device) / 0.8
        with torch.enable_grad():
            self.optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(self.network(_inputs(cells) * dropout)[:, 0], targets).backward()
        self.optimizer.step()


def _linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Module:
    layer: nn.Module = nn.utils.skip_init(nn.Linear, inputs, outputs)  # type: ignore[no-untyped-call]
    for weights in layer.parameters():
        nn.init.uniform_(weights, -(inputs**-0.5), inputs**-0.5, generator)
    return layer


def _examples(features: Tensor, labels: Labels, count: int, *, seed: int) -> tuple[Tensor, Tensor]:
    chosen = labels.balanced_sample(count, seed=seed)
    return features[chosen], labels.shares[chosen].sum(1).clamp(0, 1)


def _inputs(features: Tensor) -> Tensor:
    return features.float() * 6
