"""Segment, track and count fruit in video with almost no labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vos.core.errors import VosError as VosError
    from vos.core.types import Prediction as Prediction
    from vos.io.extraction import extract_frames as extract_frames
    from vos.io.video import Video as Video
    from vos.pipeline.propagation import propagate_to as propagate_to
    from vos.propagate.propagator import Propagator as Propagator

# Loaded on first use, so that `import vos` and scoring never pay for torch.
_HOMES = {
    "Prediction": "vos.core.types",
    "Video": "vos.io.video",
    "VosError": "vos.core.errors",
    "Propagator": "vos.propagate.propagator",
    "extract_frames": "vos.io.extraction",
    "propagate_to": "vos.pipeline.propagation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vos' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
