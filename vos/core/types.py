"""Array and result types.

Shapes throughout: B batch, T time, K objects, C channels, H W pixels, h w feature cells.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PathArg = str | PathLike[str]
Frame = NDArray[np.uint8]
"""(H, W, 3) RGB."""
Mask = NDArray[np.integer[Any]]
"""(H, W) object ids up to 65535; 0 is background."""
Probability = NDArray[np.float32]
"""(H, W) in [0, 1]."""
Boxes = NDArray[np.float64]
"""(K, 4) left, top, right and bottom, in pixels."""
Points = NDArray[np.float32]
"""(N, 2) x, y in pixels."""
Size = tuple[int, int]
"""(H, W)."""
Progress = Callable[[str, int, int], None]
"""Called with a task's name, the work done and the work in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`: the library itself prints nothing."""


@dataclass(frozen=True)
class Prediction:
    """A tracker's result for one frame. `prediction.mask == 3` are the pixels of object 3."""

    mask: Mask
    """(H, W) object ids, as in the given masks; 0 is background."""
    confidence: dict[int, float] = field(default_factory=dict)
    """From 0 to 1, for each id in `mask`."""
    foreground: Probability | None = None
    """(h, w) foreground probability over the whole frame, often at a lower resolution."""
    index: int = 0
    """The frame's position in its video, from 0."""
    classes: dict[int, str] = field(default_factory=dict)
    """The class name of each id that has one."""


@dataclass(frozen=True)
class Detections:
    """What a detector finds in one frame: `Detections([[10, 20, 42, 50]], [0.9], ["ripe"])`."""

    boxes: Boxes
    """(K, 4) left, top, right and bottom, in pixels. The first pixel spans 0 to 1."""
    scores: NDArray[np.float64]
    """(K,) from 0 to 1."""
    classes: Sequence[str] = ()
    """Each one's class name, or nothing if there are no classes."""
    mask: Mask | None = None
    """(H, W): detection k is drawn as k + 1. None if there are only boxes."""
    foreground: Probability | None = None
    """(H, W) probability of fruit, if the detector has one."""

    def __len__(self) -> int:
        return len(self.boxes)

    def only(self, classes: Collection[str] | None) -> "Detections":
        """Keep the detections of these classes, in any letter case. All are kept if either side has no names."""
        if not classes or not len(self.classes):
            return self
        wanted = {name.casefold() for name in classes}
        kept = [number for number, name in enumerate(self.classes) if str(name).casefold() in wanted]
        numbers = np.zeros(len(self) + 1, np.uint16)
        numbers[np.array(kept, int) + 1] = range(1, len(kept) + 1)
        mask, names = None if self.mask is None else numbers[self.mask], [self.classes[number] for number in kept]
        return Detections(np.asarray(self.boxes)[kept], np.asarray(self.scores)[kept], names, mask, self.foreground)


class Evidence(NamedTuple):
    """A fuser's inputs for one frame, all at the frame's size."""

    frame: Frame
    static: Probability
    """The frame model's probability of fruit."""
    history: Probability
    """Its running mean over earlier frames, carried along by the motion."""
    temporal: Probability
    """The tracker's probability of fruit."""
    confidence: Probability
    """The tracker's confidence in the object that it puts there."""
    given: Probability
    """1 where the place was in the picture when the user gave a mask."""
