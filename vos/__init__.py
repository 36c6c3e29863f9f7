"""Segment, track and count fruit in video with almost no labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vos.core.errors import VosError as VosError
    from vos.core.types import Detections as Detections
    from vos.core.types import Prediction as Prediction
    from vos.eval.compare import compare as compare
    from vos.eval.scoring import evaluate as evaluate
    from vos.io.masks import read_mask as read_mask
    from vos.io.masks import write_mask as write_mask
    from vos.io.video import Video as Video
    from vos.pipeline.check import check as check
    from vos.pipeline.counting import run_to as run_to
    from vos.pipeline.examples import read_doubts as read_doubts
    from vos.pipeline.export import export_results as export_results
    from vos.pipeline.extraction import extract_frames as extract_frames
    from vos.pipeline.fusion import train_fusion as train_fusion
    from vos.pipeline.pretraining import pretrain_encoder as pretrain_encoder
    from vos.pipeline.prompting import first_mask as first_mask
    from vos.pipeline.propagation import propagate_to as propagate_to
    from vos.pipeline.report import write_report as write_report
    from vos.pipeline.review import Review as Review
    from vos.pipeline.segmenting import segment_to as segment_to
    from vos.pipeline.training import train as train
    from vos.propagate.propagator import Propagator as Propagator
    from vos.segment.marks import Mark as Mark
    from vos.segment.model import FrameModel as FrameModel
    from vos.segment.onnx import export_onnx as export_onnx
    from vos.track.counter import Counter as Counter
    from vos.track.tracks import Tracks as Tracks

# Loaded on first use, so that `import vos` and scoring never pay for torch.
_HOMES = {
    "FrameModel": "vos.segment.model",
    "segment_to": "vos.pipeline.segmenting",
    "train": "vos.pipeline.training",
    "Prediction": "vos.core.types",
    "Counter": "vos.track.counter",
    "Detections": "vos.core.types",
    "Tracks": "vos.track.tracks",
    "Review": "vos.pipeline.review",
    "write_report": "vos.pipeline.report",
    "Mark": "vos.segment.marks",
    "read_doubts": "vos.pipeline.examples",
    "export_onnx": "vos.segment.onnx",
    "Video": "vos.io.video",
    "VosError": "vos.core.errors",
    "compare": "vos.eval.compare",
    "evaluate": "vos.eval.scoring",
    "read_mask": "vos.io.masks",
    "write_mask": "vos.io.masks",
    "Propagator": "vos.propagate.propagator",
    "check": "vos.pipeline.check",
    "export_results": "vos.pipeline.export",
    "extract_frames": "vos.pipeline.extraction",
    "pretrain_encoder": "vos.pipeline.pretraining",
    "train_fusion": "vos.pipeline.fusion",
    "run_to": "vos.pipeline.counting",
    "first_mask": "vos.pipeline.prompting",
    "propagate_to": "vos.pipeline.propagation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vos' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
