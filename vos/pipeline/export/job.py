"""`vos export`: finds the results, and writes all of its files or none, without replacing the user's."""

import filecmp
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.ledger import Ledger
from vos.core.types import PathArg, Progress, no_progress
from vos.eval.outputs import find_results
from vos.io.atomic import LEDGER, atomic, together
from vos.pipeline.export.coco import coco_text
from vos.pipeline.export.frames import Files
from vos.pipeline.export.mot import mot_files
from vos.pipeline.export.yolo import yolo_files

ExportFormat = Literal["coco", "mot", "mots", "yolo"]


@takes_paths
def export_results(
    results: PathArg,
    out: PathArg,
    *,
    format: ExportFormat = "coco",
    boxes: bool = False,
    category: str = "fruit",
    image_suffix: str = ".jpg",
    truth: PathArg | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write results as COCO, MOT, MOTS or YOLO in the folder `out`, and return the files. COCO's may be a .json file.

    `boxes` leaves the masks out. `category` names the objects that have no class. `truth` is a COCO file whose image
    and category ids are to be used. `overwrite` replaces an earlier export, unless it has been edited.

        vos.export_results("results", "tracks", format="mot")  # [Path("tracks/row7.txt")]
    """
    if format not in get_args(ExportFormat):
        raise VosError(f"there is no format '{format}'", f"Use one of: {', '.join(get_args(ExportFormat))}.")
    if truth is not None and format != "coco":
        raise VosError("--truth is for COCO's image ids", "Leave it out, or use --format coco.")
    results, out = Path(results), Path(out)
    sequences = [each for each in find_results(results) if not each.text]
    if not sequences:
        remedy = "Give the --out folder of `vos propagate`, `segment` or `run`."
        raise VosError("holds no masks and no objects table", remedy, path=results)
    for sequence in sequences:
        sequence.require_finished()
    files: Files
    if format == "coco":
        out, name = (out.parent, out.name) if out.suffix.lower() == ".json" else (out, "annotations.json")
        truth_file = None if truth is None else Path(truth)
        files = [(name, coco_text(sequences, category, f".{image_suffix.lstrip('.')}", truth_file, boxes, progress))]
    elif format == "yolo":
        files = yolo_files(sequences, category, boxes, progress)
    else:
        files = mot_files(sequences, format == "mots" and not boxes, progress)
    ledger = Ledger(out / LEDGER)
    with together():
        written = [_write(out / name, pieces, ledger, overwrite) for name, pieces in files]
    if overwrite and format == "yolo":  # An earlier export's other frames may number the classes differently.
        earlier = {file for each in sequences for file in (out / "labels" / each.name).glob("*.txt")} - {*written}
        for file in filter(ledger.is_ours, earlier):
            file.unlink()
    return written


def _write(path: Path, pieces: Iterable[str], ledger: Ledger, overwrite: bool) -> Path:
    with atomic(path) as partial:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
        if path.exists() and not filecmp.cmp(path, partial, shallow=False):
            ledger.require_ours([path])
            if not overwrite:
                raise VosError("holds an earlier export", "Add --overwrite, or give another --out.", path=path)
        ledger.add(path, partial)
    return path
