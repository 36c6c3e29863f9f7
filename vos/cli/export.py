"""`vos export`."""

from pathlib import Path
from typing import Literal

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import Switch


def command(
    results: Path,
    /,
    *,
    out: Path,
    format: Literal["coco", "mots"] = "coco",
    category: str = "fruit",
    image_suffix: str = ".jpg",
    overwrite: Switch = False,
) -> None:
    """Write results as COCO or MOTS.

    Parameters
    ----------
    results
        The --out folder of propagate, segment or run, or one sequence's folder in it.
    out
        A folder, or for COCO a .json file.
    format
        coco is one JSON file; mots is one text file a sequence.
    category
        The objects' class name in COCO.
    image_suffix
        How the pictures' file names end in COCO.
    overwrite
        Replace files that hold something else.
    """
    with show_progress() as progress:
        files = vos.export_results(
            results,
            out,
            format=format,
            category=category,
            image_suffix=image_suffix,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"Wrote {files[0]}" if len(files) == 1 else f"Wrote {len(files)} files in {out}")
