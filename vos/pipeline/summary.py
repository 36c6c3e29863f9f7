"""`summary.csv`: a row for each video that `vos run` has counted into a folder.

A sequence adds columns of its own through its record: `output.finish({"columns": {"ripe": 12}, ...})`.
"""

import csv
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock
from natsort import natsorted

from vos.io.atomic import Ledger
from vos.io.output import STATE, SequenceOutput
from vos.io.tables import write_csv

SUMMARY = "summary.csv"
_COLUMNS = "video", "fruit", "frames"
Table = tuple[list[str], list[list[object]]]


@contextmanager
def summarising(out: Path, names: Collection[str]) -> Iterator[None]:
    """Write `out/summary.csv` when the block ends, however it ends. `names` get a row even if they are not finished.

    A summary that the user has edited stays while the counts do. Once they change, it becomes `summary.edited.csv`.
    """
    path, before = out / SUMMARY, _table(out, ())
    if path.is_file() and not before[1] and not any(row[:3] == before[0] for row in _cells(path)):
        _ledger(out).require_ours([path])  # It only shares the name.
    try:
        yield
    finally:
        if (out / STATE).is_dir():
            with FileLock(out / STATE / ".summary.lock"):
                _write(out, _table(out, names), before)


def _ledger(out: Path) -> Ledger:
    return Ledger(out / STATE / ".summary.written")


def _table(out: Path, asked: Collection[str]) -> Table:
    """From the records on disk, so that it also lists what other commands and processes counted into `out`."""
    names = natsorted({*asked, *(entry.name for entry in (out / STATE).glob("[!.]*"))})
    done = {name: found for name in names if (found := SequenceOutput(out, name).read_summary("run")) or name in asked}
    extra = list(dict.fromkeys(column for found in done.values() for column in found.get("columns", {})))
    rows = [
        [name, found.get("objects"), found.get("frames"), *map(found.get("columns", {}).get, extra)]
        for name, found in done.items()
    ]
    return [*_COLUMNS, *extra], rows


def _write(out: Path, table: Table, before: Table) -> None:
    path, latest, ledger = out / SUMMARY, out / STATE / ".summary.csv", _ledger(out)
    previous = _cells(latest) if latest.exists() else _as_text(before)
    if ledger.is_users(path) and _cells(path) == previous:  # Only its quoting or its line ends are new.
        ledger.add(path)
    write_csv(latest, *table)
    if ledger.is_users(path):
        if _cells(latest) == previous:
            return
        names = (out / f"summary.edited{f'-{number}' * (number > 1)}.csv" for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        logging.getLogger("vos").warning("The counts have changed. Your edited %s is now %s.", SUMMARY, kept.name)
    with ledger.watching([path]):
        write_csv(path, *table)


def _cells(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.reader(file))


def _as_text(table: Table) -> list[list[str]]:
    return [table[0], *(["" if cell is None else str(cell) for cell in row] for row in table[1])]
