"""`vos check`."""

from pathlib import Path

import vos
from vos.cli.console import console, show_progress


def command(path: Path, /, *, split: str | None = None) -> int:
    """Say what a video, label file or data set holds, and what is wrong with it. Exits with 1 if there are faults.

    Parameters
    ----------
    path
        A video, a picture, a label file, a data set, or a folder of any of these.
    split
        Check only this split of a data set. By default all are checked, and compared with each other.
    """
    with show_progress() as progress:
        report = vos.check(path, split=split, progress=progress)
    console.print(str(report))
    return 0 if report.ok else 1
