"""The latest frame's result, which may still be corrected before the tracker learns from it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from vos.core.types import Mask, Prediction, Probability, Size
from vos.nn.device import Compute
from vos.vision.regions import measure_regions


@dataclass
class Result:
    mask: Mask
    foreground: Probability
    doubtful: set[int] = field(default_factory=set)
    """Shown, but not to be learnt from."""
    labelled: set[int] = field(default_factory=set)
    """Outlined by the user."""
    confidence: dict[int, float] = field(default_factory=dict)
    pointers: dict[int, Tensor] = field(default_factory=dict)

    @classmethod
    def empty(cls, size: Size) -> Self:
        return cls(np.zeros(size, np.uint16), np.zeros(size, np.float32))

    def prediction(self, index: int) -> Prediction:
        confidence = {region.id: self.confidence.get(region.id, 1.0) for region in measure_regions(self.mask)}
        return Prediction(self.mask.copy(), confidence, self.foreground.copy(), index)

    def erase(self, ids: set[int]) -> None:
        erased = np.isin(self.mask, list(ids))
        self.mask[erased], self.foreground[erased] = 0, 0

    def label(self, mask: Mask) -> None:
        ids = {region.id for region in measure_regions(mask)}
        self.erase(ids)
        self.mask[mask > 0], self.foreground[mask > 0] = mask[mask > 0], 1
        self.confidence |= dict.fromkeys(ids, 1.0)
        self.labelled |= ids
        self.doubtful -= ids

    def replace(self, mask: Mask) -> None:
        """Take a better estimate. Where it mostly repeats a doubtful mask it adds nothing, and the doubt stays."""
        repeated = {region.id: region.area for region in measure_regions(np.where(mask == self.mask, mask, 0))}
        changed = {region.id for region in measure_regions(mask) if repeated.get(region.id, 0) < region.area / 2}
        self.mask, self.foreground = mask.astype(np.uint16), (mask > 0).astype(np.float32)
        self.pointers = {key: pointer for key, pointer in self.pointers.items() if key not in changed}
        self.doubtful -= changed

    def state_dict(self) -> dict[str, Any]:
        arrays = {"mask": torch.tensor(self.mask.astype(np.int32)), "foreground": torch.tensor(self.foreground)}
        ids = {"doubtful": sorted(self.doubtful), "labelled": sorted(self.labelled)}
        return arrays | ids | {"confidence": dict(self.confidence), "pointers": dict(self.pointers)}

    @classmethod
    def from_state(cls, state: dict[str, Any], compute: Compute) -> Self:
        mask, foreground = state["mask"].numpy().astype(np.uint16), state["foreground"].numpy().copy()
        pointers = {key: pointer.to(compute.device, compute.dtype) for key, pointer in state["pointers"].items()}
        return cls(
            mask, foreground, set(state["doubtful"]), set(state["labelled"]), dict(state["confidence"]), pointers
        )
