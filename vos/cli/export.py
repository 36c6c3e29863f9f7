"""`vos export`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import Switch


def command(
    results: Path,
    /,
    *,
    out: Path,
    format: Literal["coco", "mot", "mots", "yolo", "onnx"] = "coco",
    boxes: Switch = False,
    category: str = "fruit",
    image_suffix: str = ".jpg",
    truth: Path | None = None,
    fruit_size: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    overwrite: Switch = False,
) -> None:
    """Write results as COCO, MOT, MOTS or YOLO, or a frame model as ONNX.

    Parameters
    ----------
    results
        The --out folder of propagate, segment or run, or one sequence's folder in it. For ONNX, that of train.
    out
        A folder, or for COCO a .json file, and for ONNX a .onnx file.
    format
        coco is one JSON file; mot (boxes) and mots (masks) are one text file a sequence; yolo is one a frame.
    boxes
        Write boxes and no masks.
    category
        The name, in COCO and YOLO, of objects that have no class.
    image_suffix
        How the pictures' file names end in COCO.
    truth
        A COCO file whose image and category ids to use, as COCOeval needs.
    fruit_size
        For ONNX: the fruit's width in the camera's pixels, if not as in training.
    overwrite
        Replace an earlier export, unless you have edited it.
    """
    if format == "onnx":
        from vos.segment.onnx import export_onnx

        say(f"Wrote {export_onnx(results, out, overwrite=overwrite, fruit_size=fruit_size)}")
        return
    with show_progress() as progress:
        files = vos.export_results(
            results,
            out,
            format=format,
            boxes=boxes,
            category=category,
            image_suffix=image_suffix,
            truth=truth,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"Wrote {files[0]}" if len(files) == 1 else f"Wrote {len(files)} files in {out}")
