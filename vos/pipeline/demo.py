"""The jobs behind `vos demo`: from clicks to a count, or every stage in turn, on drawn orchards."""

from pathlib import Path
from typing import Any

from vos.core.types import Progress
from vos.eval.result import Evaluation
from vos.eval.scoring import evaluate
from vos.io.dataset import training_images
from vos.io.synthetic import SPLIT_FILE, write_orchard
from vos.pipeline.counting import run_to
from vos.pipeline.fusion import train_fusion
from vos.pipeline.job import SequenceResult
from vos.pipeline.pretraining import pretrain_encoder
from vos.pipeline.training import train

CLICKS = 5


def click_and_count(
    out: Path, *, device: str, overwrite: bool, progress: Progress
) -> tuple[SequenceResult, Evaluation]:
    """The drawn masks give the clicks on the first frame, and the score at the end. Nothing else sees them."""
    data, model, results = out / "drawn-orchard", out / "model", out / "counted-from-clicks"
    if not (data / SPLIT_FILE).exists():
        write_orchard(data)
    first = training_images(data, "val")[0]
    clicks = first.labels.points(first.size)[::2][:CLICKS].round().tolist()
    common: dict[str, Any] = {"split": "val", "device": device, "overwrite": overwrite, "progress": progress}
    # Drawn fruit are easy, and SAM 2 would be another download.
    train(data, model, examples=clicks, steps=250, teacher_megapixels=2, outliner="colour", **common)
    (result,) = run_to(data, results, segmenter=model, no_mask=True, **common)
    return result, evaluate(data, results, split="val", task="unsupervised", late_objects=True)


def run_every_stage(
    out: Path, *, device: str, overwrite: bool, progress: Progress
) -> tuple[SequenceResult, Evaluation]:
    """The frame model, the fusion network and the final score each get clips of their own."""
    labelled, unseen, test = (out / f"drawn-{name}" for name in ("training", "fusion", "test"))
    for folder, sequences, frames, seed in ((labelled, 3, 16, 10), (unseen, 1, 24, 20), (test, 1, 48, 30)):
        if not (folder / SPLIT_FILE).exists():
            write_orchard(folder, sequences=sequences, frames=frames, seed=seed)
    encoder, segmenter, fusion = (out / "runs" / name for name in ("encoder", "segmenter", "fusion"))
    common: dict[str, Any] = {"device": device, "overwrite": overwrite, "progress": progress}
    pretrain_encoder(labelled, encoder, steps=40, probes=1, **common)
    train(labelled, segmenter, split="val", steps=120, probes=2, **common)
    train_fusion(unseen, fusion, split="val", segmenter=segmenter, encoder=encoder, steps=100, probes=2, **common)
    models: dict[str, Any] = {"segmenter": segmenter, "fusion": fusion, "encoder": encoder}
    (result,) = run_to(test, out / "counted", split="val", no_mask=True, **models, **common)
    return result, evaluate(test, out / "counted", split="val", task="unsupervised", late_objects=True)
