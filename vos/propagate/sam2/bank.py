"""One object's memory bank: the few frames that SAM 2 matches it against."""

from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor

from vos.nn.device import Compute
from vos.propagate.sam2.memory import Memory, Recall

OLDER_EVERY, POINTERS, OLDEST_POINTER = 6, 4, 64
RECENT = 3
"""How many of the latest frames are remembered where there are few objects to pay for; otherwise one."""


@dataclass
class MemoryBank:
    memories: list[Memory] = field(default_factory=list)
    """The labelled frame, then at most an older one, and the latest."""
    pointers: list[Tensor] = field(default_factory=list)
    """The labelled frame's, then the latest few."""

    def remember(self, memory: Memory, pointer: Tensor, *, few: bool) -> None:
        recent, later = RECENT if few else 1, [*self.memories[1:], memory]
        older = [kept for kept in later[:-recent] if kept.time % OLDER_EVERY == 0]
        self.memories = [*self.memories[:1], *older[-1:], *later[-recent:]]
        self.pointers = [*self.pointers[:1], *[*self.pointers[1:], pointer][-POINTERS * recent :]]

    def recall(self, time: int) -> Recall:
        # Ages leave out the frames on which it was hidden: the model is told to find it as it last looked.
        label, *later = self.memories
        memories = [(0, label), *((min(6, later[-1].time - memory.time + 1), memory) for memory in later)]
        pointers = [(min(time - label.time, OLDEST_POINTER), self.pointers[0]), *enumerate(self.pointers[:0:-1], 1)]
        return Recall(memories, pointers)

    def state_dict(self) -> dict[str, Any]:
        return {"memories": [tuple(memory) for memory in self.memories], "pointers": list(self.pointers)}

    @classmethod
    def from_state(cls, state: dict[str, Any], compute: Compute) -> Self:
        def placed(tensor: Tensor, dtype: torch.dtype = compute.dtype) -> Tensor:
            return tensor.to(compute.device, dtype)

        memories = [Memory(time, placed(cells), placed(at, torch.float32)) for time, cells, at in state["memories"]]
        return cls(memories, list(map(placed, state["pointers"])))
