"""The jobs behind `vos demo`, on drawn orchards. Each takes `device`, `overwrite` and `progress` as `common`."""

from pathlib import Path
from typing import Any

from vos.core.settings.propagate import Preset
from vos.eval.result import Evaluation
from vos.eval.scoring import evaluate
from vos.io.dataset import training_images
from vos.io.synthetic import SPLIT_FILE, write_orchard
from vos.pipeline.counting import run_to
from vos.pipeline.fusion import train_fusion
from vos.pipeline.job import SequenceResult
from vos.pipeline.pretraining import pretrain_encoder
from vos.pipeline.propagation import propagate_to
from vos.pipeline.training import train

CLICKS = 5
Scored = tuple[SequenceResult, Evaluation]


def propagate_first_mask(out: Path, preset: Preset, **common: Any) -> Scored:
    data, results = _draw(out / "drawn-orchard"), out / "results"
    (result,) = propagate_to(data, results, split="val", preset=preset, **common)
    return result, evaluate(data, results, split="val", progress=common["progress"])


def click_and_count(out: Path, **common: Any) -> Scored:
    """Learn from five clicks, and count. The drawn masks give only the clicks and the final score."""
    data, model = _draw(out / "drawn-orchard"), out / "model"
    first = training_images(data, "val")[0]
    clicks = first.labels.points(first.size)[::2][:CLICKS].round().tolist()
    # Drawn fruit are easy, and SAM 2 would be another download.
    train(data, model, split="val", examples=clicks, steps=250, teacher_megapixels=2, outliner="colour", **common)
    return _count(data, out / "counted-from-clicks", segmenter=model, **common)


def run_every_stage(out: Path, **common: Any) -> Scored:
    """Pretrain, train, fuse and count. The frame model, the fusion network and the score each get their own clips."""
    labelled = _draw(out / "drawn-training", sequences=3, frames=16, seed=10)
    unseen = _draw(out / "drawn-fusion", sequences=1, frames=24, seed=20)
    test = _draw(out / "drawn-test", sequences=1, frames=48, seed=30)
    encoder, segmenter, fusion = (out / "runs" / name for name in ("encoder", "segmenter", "fusion"))
    pretrain_encoder(labelled, encoder, steps=40, probes=1, **common)
    train(labelled, segmenter, split="val", steps=120, probes=2, **common)
    train_fusion(unseen, fusion, split="val", segmenter=segmenter, encoder=encoder, steps=100, probes=2, **common)
    return _count(test, out / "counted", segmenter=segmenter, fusion=fusion, encoder=encoder, **common)


def _draw(folder: Path, **options: Any) -> Path:
    if not (folder / SPLIT_FILE).exists():
        write_orchard(folder, **options)
    return folder


def _count(data: Path, results: Path, **options: Any) -> Scored:
    (result,) = run_to(data, results, split="val", no_mask=True, **options)
    return result, evaluate(data, results, split="val", task="unsupervised", late_objects=True)
