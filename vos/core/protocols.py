"""The seams between the stages. Each has one contract test that every implementation passes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from vos.core.types import Detections, Evidence, Frame, Mask, Prediction, Probability

if TYPE_CHECKING:
    from torch import Tensor


class Encoder(Protocol):
    """Frames to unit-length feature maps."""

    stride: int

    def __call__(self, images: Tensor) -> Tensor:
        """Map (B, 3, H, W) RGB in [0, 1] to (B, C, H / stride, W / stride)."""
        ...


class Tracker(Protocol):
    """Carries objects through one video, a frame at a time, in bounded memory."""

    def step(self, frame: Frame, mask: Mask | None = None, *, features: Any = None) -> Prediction:
        """Advance one frame. Giving `mask` is the same as calling `correct` afterwards.

        A caller that has the frame's `vision.motion.FrameFeatures` gives them, so that its flow is found only once.
        """
        ...

    def correct(self, mask: Mask) -> Prediction:
        """Trust `mask` on the latest frame: its objects start or take its outline, and the others go on."""
        ...

    def feed(self, mask: Mask) -> None:
        """Replace the latest frame's result with a better estimate. New ids in it start."""
        ...

    def remove(self, ids: Iterable[int]) -> None:
        """Stop following these objects."""
        ...

    def reset(self) -> None:
        """Forget the video."""
        ...

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on with the same results, as tensors and plain Python values."""
        ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Detector(Protocol):
    """A frame to the fruit in it."""

    def __call__(self, frame: Frame) -> Detections: ...


class Fuser(Protocol):
    """A frame model's probability and a tracker's prediction to one probability, at the frame's size."""

    def __call__(self, evidence: Evidence) -> Probability: ...


class Objective(Protocol):
    """A batch to named, weighted losses. The training loop descends their sum."""

    def __call__(self, batch: dict[str, Tensor]) -> dict[str, Tensor]: ...
