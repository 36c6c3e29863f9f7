"""Trains frame models and prints the two papers' tables. Finished runs are reused and stopped ones resume.

python eval/frame_models.py networks DATA --out runs/networks
python eval/frame_models.py ablation DATA --out runs/ablation --steps 300
python eval/frame_models.py score DATA RUN...

DATA has the splits `train` and `test`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cyclopts import App

import vos
from vos.eval.pixels import ForegroundTally
from vos.io.dataset import training_images

app = App(help=__doc__, result_action="return_none")

NETWORKS = {name: {"network": name} for name in ("fpn", "unet", "fcn", "pspnet", "deeplabv3")}
TERMS = {"point": 0.1, "split": 1.0, "convexity": 1.0, "circularity": 0.1, "count": 0.1}


def only(*terms: str, **others: Any) -> dict[str, Any]:
    weights = {f"{term}_weight": weight if term in terms else 0 for term, weight in TERMS.items()}
    return {"labels": "points"} | weights | others


ABLATION = {
    "masks": {"labels": "masks"},
    "lc-fcn": {"labels": "points", "point_loss": "lc-fcn"},
    "point": only("point"),
    "point+split-on-prediction": only("point", "split", watershed="prediction"),
    "point+split": only("point", "split"),
    "point+split+count": only("point", "split", "count"),
    "point+split+circularity": only("point", "split", "circularity"),
    "point+split+circularity+count": only("point", "split", "circularity", "count"),
    "point+split+convexity": only("point", "split", "convexity"),
    "point+split+convexity+count": only("point", "split", "convexity", "count"),
}


@app.command
def networks(data: Path, *, out: Path, steps: int | None = None, rows: tuple[str, ...] = (), on: str = "test") -> None:
    """Our network and the citrus paper's four, from masks. `--rows` picks some; `--on` is the split to score."""
    compare(NETWORKS, data, out, steps, rows, on)


@app.command
def ablation(data: Path, *, out: Path, steps: int | None = None, rows: tuple[str, ...] = (), on: str = "test") -> None:
    """Triple-S term by term, beside LC-FCN and training from masks."""
    compare(ABLATION, data, out, steps, rows, on)


@app.command
def score(data: Path, *runs: Path, on: str = "test") -> None:
    """Score finished runs as `vos segment` applies them to photos.

    Blobs are connected components, which is how the Triple-S paper counts."""
    images = training_images(data, on)
    outlined = all(image.labels.has_outlines for image in images)
    print("| Run | P | Fruit IoU | mIoU | Found / true | Count MAE | Count error | Q_cs | Blob MAE | Blob Q_cs |")
    print("|---" * 10 + "|")
    for run in runs:
        model, fruit, blobs = vos.FrameModel(run), ForegroundTally(), ForegroundTally()
        counts = []
        for image in images:
            maps = model.maps(image.read(), flips=True)
            found, (labels, pieces) = maps.instances(), cv2.connectedComponents(np.uint8(maps.probability > 0.5))
            counts.append((len(image.labels.points(image.size)), int(found.max()), labels - 1))
            if outlined:
                truth = image.labels.mask(image.size, instances=True)
                fruit.add(truth, found)
                blobs.add(truth, pieces.astype(np.uint16))
        true, counted, pieces = np.array(counts).T
        error = np.abs(counted - true)
        shares = [f"{100 * share:.1f}" if outlined else "" for share in (fruit.accuracy, fruit.iou, fruit.miou)]
        q_cs, blob_q_cs = (f"{tally.q_cs:.2f}" if outlined else "" for tally in (fruit, blobs))
        counting = f"{counted.sum()} / {true.sum()}", f"{error.mean():.2f}", f"{error.sum() / true.sum():.1%}"
        print(
            "|", " | ".join([run.name, *shares, *counting, q_cs, f"{np.abs(pieces - true).mean():.2f}", blob_q_cs]), "|"
        )


def compare(
    table: Mapping[str, Mapping[str, Any]], data: Path, out: Path, steps: int | None, rows: tuple[str, ...], on: str
) -> None:
    if unknown := set(rows) - set(table):
        raise SystemExit(f"There is no row {unknown.pop()}. Use some of: {', '.join(table)}.")
    for name in rows or table:
        vos.train(data, out / name, split="train", steps=steps, **table[name])
    score(data, *(out / name for name in rows or table), on=on)


if __name__ == "__main__":
    app()
