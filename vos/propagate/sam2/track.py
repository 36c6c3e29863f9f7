"""One object: where it should be, and what is remembered of it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vos.nn.device import Compute
from vos.propagate.sam2.memory import Memory, Recall
from vos.propagate.sam2.windows import Box, Size, grown, side

OLDER_EVERY, POINTERS, OLDEST_POINTER = 6, 4, 64
RECENT = 3
"""How many of the latest frames are remembered where there are few objects to pay for; otherwise one."""
SHRINK = 0.25
"""How fast the box closes in on the visible part. Slowly, as the rest is often just behind a leaf."""
NUDGE = 0.3
"""How far the box moves toward a doubtful sighting."""
DRIFT_OF_OBJECT, DRIFT_OF_FRAME, DRIFT_FRAMES = 0.02, 0.0012, 20
"""How fast a hidden object strays from its box, in sides of each a frame, and for how long that adds up."""
PACE_DECAY, PACE_NOISE = 0.8, 0.002
EAGER_FRAMES, SEARCH_EVERY = 30, 3
"""A lost object is looked for on every frame at first, then less often."""


@dataclass
class Track:
    box: Box
    """Where it is thought to be, hidden parts included."""
    seen: int
    """When it was last found beyond doubt."""
    pace: float = 0
    """Pixels a frame that it has lately moved against the scene."""
    memories: list[Memory] = field(default_factory=list)
    """The labelled frame, then at most an older one, and the latest."""
    pointers: list[Tensor] = field(default_factory=list)
    """The labelled frame's, then the latest few."""

    def lost(self, time: int) -> int:
        return time - self.seen - 1

    def drift(self, time: int, size: Size) -> float:
        """How far its box may be out, having been carried blind."""
        return (DRIFT_OF_OBJECT * side(self.box) + DRIFT_OF_FRAME * max(size)) * min(self.lost(time), DRIFT_FRAMES)

    def roam(self, time: int, size: Size) -> float:
        """How far it may have gone by itself."""
        return max(0, self.pace - PACE_NOISE * max(size)) * (self.lost(time) + 1)

    def is_due(self, time: int, size: Size, roam: float) -> bool:
        """Whether to look for it on this frame."""
        reach, lost = grown(self.box, roam), self.lost(time)
        in_picture = (reach[2:] > 0).all() and (reach[:2] < size[::-1]).all()
        return lost == 0 or bool(in_picture and (lost < EAGER_FRAMES or time % SEARCH_EVERY == 0))

    def move(self, shift: NDArray[np.float64], scene: NDArray[np.float64]) -> None:
        self.box = self.box + np.tile(shift, 2)
        self.pace = max(self.pace, float(np.hypot(*(shift - scene))))

    def see(self, box: Box, time: int) -> None:
        # One edge moves when a leaf passes. Only what opposite edges agree on is motion.
        first, second = (box - self.box).reshape(2, 2)
        shift = np.median([first, second, np.zeros(2)], axis=0)
        moved = self.box + np.tile(shift, 2)
        hull = np.concatenate([np.minimum(box[:2], moved[:2]), np.maximum(box[2:], moved[2:])])
        self.pace = max(PACE_DECAY * self.pace, float(np.hypot(*shift)) / (time - self.seen))
        self.box, self.seen = hull + SHRINK * (box - hull), time

    def glimpse(self, box: Box) -> None:
        """Edge toward a doubtful sighting, without growing."""
        overhang = np.minimum(box[:2] - self.box[:2], 0) + np.maximum(box[2:] - self.box[2:], 0)
        self.box = self.box + np.tile(NUDGE * overhang, 2)

    def remember(self, memory: Memory, pointer: Tensor, *, few: bool) -> None:
        recent, later = RECENT if few else 1, [*self.memories[1:], memory]
        older = [kept for kept in later[:-recent] if kept.time % OLDER_EVERY == 0]
        self.memories = [*self.memories[:1], *older[-1:], *later[-recent:]]
        self.pointers = [*self.pointers[:1], *[*self.pointers[1:], pointer][-POINTERS * recent :]]

    def recall(self, time: int) -> Recall:
        # Ages leave out the frames on which it was hidden: the model is told to find it as it last looked.
        label, *later = self.memories
        memories = [(0, label), *((min(6, self.seen - memory.time + 1), memory) for memory in later)]
        pointers = [(min(time - label.time, OLDEST_POINTER), self.pointers[0]), *enumerate(self.pointers[:0:-1], 1)]
        return Recall(memories, pointers)

    def state_dict(self) -> dict[str, Any]:
        return vars(self) | {"box": self.box.tolist(), "memories": [tuple(memory) for memory in self.memories]}

    @classmethod
    def from_state(cls, state: dict[str, Any], compute: Compute) -> Self:
        def placed(tensor: Tensor, dtype: torch.dtype = compute.dtype) -> Tensor:
            return tensor.to(compute.device, dtype)

        memories = [Memory(time, placed(cells), placed(at, torch.float32)) for time, cells, at in state["memories"]]
        return cls(np.array(state["box"]), state["seen"], state["pace"], memories, list(map(placed, state["pointers"])))
