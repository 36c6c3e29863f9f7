"""`summary.csv`: a row for each video that `vos run` has counted into a folder.

A sequence adds columns of its own through its record: `output.finish({"columns": {"ripe": 12}, ...})`.
"""

import csv
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from natsort import natsorted

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.atomic import clear_partials
from vos.io.output import STATE, SequenceOutput
from vos.io.tables import as_text, write_csv

SUMMARY = "summary.csv"
_COLUMNS = "video", "fruit", "frames"
Table = tuple[list[str], list[list[object]]]


def read_counts(out: PathArg) -> dict[str, dict[str, Any]]:
    """The summary of each video that `vos run` has begun in `out`, in natural order. It is empty if not finished."""
    names = natsorted(entry.name for entry in Path(out, STATE).glob("[!.]*"))
    records = {name: SequenceOutput(out, name).read_record() for name in names}
    runs = {name: record for name, record in records.items() if record["recipe"].get("command") == "run"}
    return {name: record["summary"] if record["finished"] else {} for name, record in runs.items()}


def counted_videos(out: PathArg) -> list[str]:
    """The names of the videos that `vos run` has finished in `out`."""
    return [name for name, summary in read_counts(out).items() if summary]


def require_counted(out: PathArg) -> list[str]:
    """As `counted_videos`, of which there must be one."""
    if not (names := counted_videos(out)):
        raise VosError("holds no finished count", "Give the --out folder of `vos run`.", path=out)
    return names


@contextmanager
def summarising(out: Path, names: Collection[str]) -> Iterator[None]:
    """Write `out/summary.csv` when the block ends, however it ends. `names` get a row even if they are not finished.

    A summary that the user has edited stays while the counts do. Once they change, it becomes `summary.edited.csv`.
    """
    path, before = out / SUMMARY, _table(out, ())
    if path.is_file() and not before[1] and not any(row[:3] == before[0] for row in _read_cells(path)):
        raise VosError("exists, and vos did not write it", "Move it, or give another --out.", path=path)
    try:
        yield
    finally:
        if (out / STATE).is_dir():
            with FileLock(out / STATE / ".summary.lock"):
                _write(out, _table(out, names), before)


def _table(out: Path, asked: Collection[str]) -> Table:
    """From the records on disk, so that it also lists what other commands and processes counted into `out`."""
    counts = read_counts(out)
    done = {name: counts.get(name, {}) for name in natsorted({*asked, *filter(counts.get, counts)})}
    extra = list(dict.fromkeys(column for found in done.values() for column in found.get("columns", {})))
    rows = [
        [name, found.get("objects"), found.get("frames"), *map(found.get("columns", {}).get, extra)]
        for name, found in done.items()
    ]
    return [*_COLUMNS, *(f"class {column}" if column in _COLUMNS else column for column in extra)], rows


def _write(out: Path, table: Table, before: Table) -> None:
    path, latest = out / SUMMARY, out / STATE / ".summary.csv"
    previous = _read_cells(latest) if latest.exists() else _as_cells(before)
    # A stopped command may have listed its unfinished videos in the summary, and not yet in its copy.
    ours = [_finished(cells) for cells in (previous, _as_cells(before), _as_cells(table))]
    is_edited = path.exists() and _finished(_read_cells(path)) not in ours
    clear_partials([path, latest])
    if is_edited and _as_cells(table) != previous:
        names = (out / f"summary.edited{f'-{number}' * (number > 1)}.csv" for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        logging.getLogger("vos").warning("The counts have changed. Your edited %s is now %s.", SUMMARY, kept.name)
    if not (is_edited and path.exists()):
        write_csv(path, *table)
    write_csv(latest, *table)


def _read_cells(path: Path) -> list[list[str]]:
    """What a table says, however a spreadsheet has quoted it and ended its lines."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return [row for row in csv.reader(file) if any(row)]


def _finished(cells: list[list[str]]) -> list[list[str]]:
    return [row for row in cells if len(row) < len(_COLUMNS) or any(row[1:])]


def _as_cells(table: Table) -> list[list[str]]:
    """A table as `_read_cells` would read it back."""
    rows: list[Sequence[object]] = [table[0], *table[1]]
    return [["" if cell is None else str(as_text(cell)) for cell in row] for row in rows]
