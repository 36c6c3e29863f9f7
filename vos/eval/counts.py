"""Hand counts by video, read from a CSV file, and our counts beside them."""

import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.eval.objects import name_key, require_classes
from vos.eval.outputs import Results, find_results, text_results
from vos.eval.result import Count, SequenceScore
from vos.io.images import IMAGE_SUFFIXES
from vos.io.labels.names import fold, listed
from vos.io.labels.numbers import parse_count
from vos.io.labels.table import column_name, find_table
from vos.io.labels.text import parsing, read_text
from vos.io.paths import VIDEO_SUFFIXES, require_input
from vos.io.tables import unguarded

_NAME_WORDS = ("video", "clip", "sequence", "file", "photo", "image", "picture", "name", "row")
_NAME_COLUMN = re.compile(rf"({'|'.join(_NAME_WORDS)})s?(file)?(name|id|path)?")
_COUNT_COLUMN = re.compile(r"count|fruit|total|truth|^(n|number|gt|true)$")
_Rows = list[tuple[int, dict[str, str]]]


class HandCounts(NamedTuple):
    counts: dict[str, int]
    """By the results' name."""
    unmatched: list[str]
    """The counted videos that are not among the results, as the file spells them."""


@takes_paths
def read_hand_counts(path: PathArg, names: Collection[str], classes: Collection[str] | None = None) -> HandCounts:
    """Read a table such as `video,count`, and match its rows to `names`: `day1/Row7.MP4` is `row7`.

    With a `class` column, a video's rows are summed. `classes` chooses among those rows or, without that column, the
    columns of those names. A video with an empty count, for any of its classes, was not counted.
    """
    require_input(path := Path(path))
    table = find_table(read_text(path), lambda header: len(set(header) - {""}) > 1 and bool(_name_columns(header)))
    if table is None:
        raise VosError("has no column of videos beside one of counts", "Start it with `video,count`.", path=path)
    with parsing(path, "CSV"):
        rows = list(table)
    known = {name_key(name): name for name in names} | {name: name for name in names}
    video = max(_name_columns(table.header), key=lambda column: sum(bool(_match(r[column], known)) for _, r in rows))
    columns = _count_columns(path, [name for name in table.header if name != video], rows, classes)
    wanted = set(map(fold, classes or ()))
    counts: dict[str, dict[str, int]] = {}
    blanks: set[tuple[str, str]] = set()
    for line, row in rows:
        kind = fold(row.get("class", ""))
        if wanted and "class" in row and kind not in wanted:
            continue
        name = _match(row[video], known) or row[video] or f"line {line}"
        if not all(row[column] for column in columns):
            blanks |= {(name, kind)} if kind else set()
            continue
        count = sum(_parse_count(row[column], table.separator, path, line) for column in columns)
        if counts.setdefault(name, {}).setdefault(kind, count) != count:
            raise VosError(f"counts '{name}' twice, differently (line {line})", "Keep one row for it.", path=path)
    incomplete = {name for name, kind in blanks if kind not in counts.get(name, ())}
    totals = {name: sum(by_class.values()) for name, by_class in counts.items() if name not in incomplete}
    return HandCounts({name: totals[name] for name in names if name in totals}, [n for n in totals if n not in names])


def _name_columns(header: list[str]) -> list[str]:
    found = {name: _NAME_WORDS.index(match[1]) for name in header if (match := _NAME_COLUMN.fullmatch(name))}
    return sorted(found, key=found.__getitem__)


def _match(cell: str, known: dict[str, str]) -> str | None:
    path = PureWindowsPath(cell := unguarded(cell))
    stem = path.stem if path.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES else path.name
    spellings = cell, f"{path.parent.name}-{stem}", stem
    return next((known[key] for each in spellings for key in (each, name_key(each)) if key in known), None)


def _count_columns(path: Path, header: list[str], rows: _Rows, classes: Collection[str] | None) -> list[str]:
    if classes and "class" not in header:
        if absent := [name for name in classes if column_name(name) not in header]:
            raise VosError(f"has no column for {listed(absent)}", f"Use one of: {listed(header)}.", path=path)
        return list(map(column_name, classes))
    named = list(filter(_COUNT_COLUMN.search, header))
    likely = named or [name for name in header if name != "class" and not _NAME_COLUMN.fullmatch(name)]
    found = [name for name in likely if any(row[name][:1].isdecimal() for _, row in rows)]
    if not found:
        raise VosError("holds no counts", "Give each video's number of fruit in a column named `count`.", path=path)
    if len(found) > 1:
        remedy = "Name one alone `count`, or give those to sum with --classes."
        raise VosError(f"has several columns that could be the count: {listed(found)}", remedy, path=path)
    return found


def _parse_count(cell: str, separator: str, path: Path, line: int) -> int:
    try:
        return parse_count(cell, separator)
    except ValueError as error:
        remedy = "Write a whole number, such as 1234."
        raise VosError(f"has '{cell}' for a count on line {line}", remedy, path=path) from error


def score_counts(truth: Path, results: Path, classes: Collection[str] | None) -> tuple[list[SequenceScore], list[str]]:
    """Each video that has both counts, and notes on those that have only one."""
    stored = find_results(results)
    ours = {each.name: each for each in stored or text_results(results) if each.is_tracked}
    photos = {name: count for each in stored if not each.is_tracked for name, count in _by_photo(each, classes).items()}
    names = [*ours, *photos]
    hand = read_hand_counts(truth, names, classes)
    if not hand.counts:
        remedy = f"It counts {listed(hand.unmatched) or 'nothing'}, and they hold {listed(names) or 'nothing'}."
        raise VosError("names none of the results", f"{remedy} Give the --out folder of `vos run`.", path=truth)
    require_classes(classes, {kind for each in stored if classes for kind in each.classes}, results)
    scores = [
        SequenceScore(name, count=Count(true, len(ours[name].track_ids(classes)) if name in ours else photos[name]))
        for name, true in hand.counts.items()
    ]
    uncounted = [name for name in names if name not in hand.counts]
    left_out = {"They have no results": hand.unmatched, "They have no hand count": uncounted}
    return scores, [f"Not scored: {listed(which)}. {why}." for why, which in left_out.items() if which]


def _by_photo(results: Results, classes: Collection[str] | None) -> dict[str, int]:
    """`vos segment` counts each picture by itself."""
    counts = dict.fromkeys((file.stem for file in results.mask_files.values()), 0)
    return counts | {frame.name: len(frame.ids) for frame in results.objects_of(classes).values()}
