"""Prints the citrus paper's comparison: each frame model alone and fused, propagation alone, and the weighted mean.

python fuse/ablation.py FUSION_CLIPS TEST_CLIPS runs/unet runs/fcn ... --out runs/ablation

Both data sets have the split `val`. The first frame is left out of the scores. Finished work is reused.
"""

from pathlib import Path
from typing import Any

import cyclopts

import vos
from vos.eval.pixels import ForegroundTally
from vos.io.dataset import Dataset


def main(
    train: Path, test: Path, *segmenters: Path, out: Path, steps: int | None = None, frames: int | None = None
) -> None:
    """The first of `segmenters` also gets the weighted mean, and the runs with no mask."""
    common: dict[str, Any] = {"split": "val", "overlay": False}

    def row(name: str, results: Path) -> None:
        tally = ForegroundTally()
        for clip in Dataset(test, "val").sequences:
            for index in sorted(clip.labels)[1:]:
                found = vos.read_mask(results / clip.name / f"{clip.frame_names[index]}.png")
                tally.add(clip.labels[index].mask(clip.video.size), found)
        print(f"| {name} | {100 * tally.accuracy:.2f} | {100 * tally.iou:.1f} |", flush=True)

    print("| Masks | Pixel accuracy | Fruit IoU |\n|---|---|---|")
    vos.propagate_to(test, out / "propagation", **common)
    row("propagation alone", out / "propagation")
    for model in segmenters:
        folder = out / model.name
        vos.segment_to(test, folder / "alone", model=model, **common)
        row(f"{model.name} alone", folder / "alone")
        vos.train_fusion(train, folder / "network", split="val", segmenter=model, steps=steps, frames=frames)
        runs = {"fused": (folder / "network", False)}
        if model == segmenters[0]:
            runs |= {"fused, no mask": (folder / "network", True), "weighted mean": (None, False)}
        for name, (fusion, no_mask) in runs.items():
            results = vos.run_to(test, folder / name, segmenter=model, fusion=fusion, no_mask=no_mask, **common)
            counts = ", ".join(f"{result.name} {result.objects}" for result in results)
            row(f"{model.name}, {name} (counts: {counts})", folder / name)


if __name__ == "__main__":
    cyclopts.run(main)
