"""The job behind `vos report`: a folder of counts in; one page and two tables for the grower out."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from filelock import FileLock

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import PathArg, Progress, no_progress
from vos.eval.counts import HandCounts, read_hand_counts
from vos.io.atomic import Ledger, clear_partials, write_text
from vos.io.labels.text import read_text
from vos.io.output import STATE, read_versioned, write_versioned
from vos.io.tables import write_csv
from vos.pipeline.disk import is_disk_full
from vos.pipeline.measuring import Appearances
from vos.pipeline.review import Review
from vos.pipeline.summary import counted_videos, read_counts, require_counted
from vos.report.calibration import Estimate
from vos.report.content import Content, VideoCount, video_count
from vos.report.page import render_page

PAGE, FRUIT_TABLE, COUNTS_TABLE = "report.html", "report.csv", "report.counts.csv"
_OPTIONS, _HAND_COUNTS = Path(STATE, ".report.json"), Path(STATE, ".hand-counts.csv")


@dataclass(frozen=True)
class Report:
    """Where the grower's report is, and its main numbers."""

    page: Path
    table: Path
    """A row a fruit."""
    counts_table: Path
    """A row a video."""
    counts: dict[str, int]
    """The fruit seen, by video."""
    factor: float | None
    """Actual fruit for each one seen, where there are hand counts."""
    estimates: dict[str, Estimate]
    """For the videos without a hand count."""
    warnings: list[str]
    """What the page also says at its top: videos left out, edits that are lost, hand counts that were not used."""


@takes_paths
def write_report(
    results: PathArg,
    *,
    hand_counts: PathArg | Mapping[str, int] | None = None,
    mm_per_pixel: float | None = None,
    title: str | None = None,
    reset: bool = False,
    video: PathArg | Mapping[str, PathArg] | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Write the report on every video that `vos run` has counted into `results`, with its review edits.

        write_report("results", hand_counts={"row1": 212, "row2": 187}, mm_per_pixel=1.4).estimates["row3"]

    `hand_counts` is a CSV file or a count by video. `mm_per_pixel` is the scale at the fruit's distance. Both, and the
    title, are remembered for the folder's later reports until `reset`; `{}` or 0 forgets one. If the footage has moved,
    `video` is the file, its folder, or a path for each name. Returns the files, `counts`, `estimates` and `warnings`.
    """
    out, names = Path(results), require_counted(results)
    if mm_per_pixel is not None and not 0 <= mm_per_pixel < math.inf:
        raise VosError(f"the scale is {mm_per_pixel:g} mm a pixel", "Give a number above 0, or 0 for no scale.")
    files = out / PAGE, out / FRUIT_TABLE, out / COUNTS_TABLE
    with FileLock(out / STATE / ".report.lock"):
        (ledger := Ledger(out / STATE / ".report.written")).require_ours(files)
        clear_partials([*files, out / _OPTIONS, out / _HAND_COUNTS])
        options = {} if reset else _options(out)
        given = {"mm_per_pixel": mm_per_pixel, "title": title}
        options |= {name: value for name, value in given.items() if value is not None}
        hand = _hand_counts(out / _HAND_COUNTS, hand_counts, names, reset)
        content = _gather(out, names, hand, options, video, progress)
        write_versioned(out / _OPTIONS, options)
        with ledger.watching(files):
            write_text(files[0], render_page(content))
            write_csv(files[1], *content.fruit_table())
            write_csv(files[2], *content.counts_table())
    counts, fit = {each.name: len(each.fruit) for each in content.videos}, content.calibration
    return Report(*files, counts, fit.factor if fit else None, content.estimates, list(content.warnings))


def update_report(results: PathArg, *, video: PathArg | None = None, progress: Progress = no_progress) -> Report | None:
    """Write the report after a command has changed the counts. A fault, other than a full disk, is only a warning."""
    try:
        return write_report(results, video=video, progress=progress) if counted_videos(results) else None
    except VosError as error:
        if is_disk_full(error):
            raise
        logging.getLogger("vos").warning("The report is not up to date. %s", error)
        return None


def remembered_options(results: PathArg) -> tuple[dict[str, int], float | None]:
    """The hand counts by counted video, and the millimetres a pixel, that the folder's next report will use."""
    hand = _hand_counts(Path(results, _HAND_COUNTS), None, counted_videos(results), reset=False)
    return hand.counts, _options(Path(results)).get("mm_per_pixel") or None


def _options(out: Path) -> dict[str, Any]:
    return read_versioned(out / _OPTIONS) if (out / _OPTIONS).exists() else {}


def _gather(
    out: Path,
    names: list[str],
    hand: HandCounts,
    options: Mapping[str, Any],
    video: PathArg | Mapping[str, PathArg] | None,
    progress: Progress,
) -> Content:
    videos: list[VideoCount] = []
    unfinished = (name for name in read_counts(out) if name not in names)
    warnings = [f"{name} is left out, since its count is not finished." for name in unfinished]
    for name in names:
        try:
            review = Review(
                out, name, video=video.get(name, out / f"{name}.mp4") if isinstance(video, Mapping) else video
            )
            appearances = Appearances(review.counted, review.revised)
            videos.append(
                video_count(name, review.revised, appearances.complete(progress), options.get("mm_per_pixel") or 1)
            )
        except VosError as error:
            if len(names) == 1 or is_disk_full(error):
                raise
            warnings.append(f"{name} is left out. {_without_folders(error)}")
            continue
        if appearances.fault:
            warnings.append(f"Some fruit of {name} have no picture or colour. {_without_folders(appearances.fault)}")
        lost = ((number, each) for number, each in enumerate(review.outcomes, 1) if each.status == "lost")
        warnings += [f"{name}, edit {number}: {each.text}" for number, each in lost]
    known = {each.name: hand.counts[each.name] for each in videos if each.name in hand.counts}
    if hand.unmatched:
        warnings.append(f"These hand counts are of no video here, and are not used: {', '.join(hand.unmatched)}.")
    if known and not any(each.fruit for each in videos if each.name in known):
        warnings.append("No fruit were seen in the videos that were counted by hand, so there are no estimates.")
    title = options.get("title") or (" and ".join(names) if len(names) < 3 else f"{names[0]} to {names[-1]}")
    return Content(title, videos, known, options.get("mm_per_pixel") or None, warnings)


def _hand_counts(kept: Path, given: PathArg | Mapping[str, int] | None, names: list[str], reset: bool) -> HandCounts:
    """Store the `given` counts in `kept`, and read those of `names`. The other rows may serve videos run later."""
    if isinstance(given, Mapping):
        for name, count in given.items():
            if name not in names or not isinstance(count, Integral) or count < 0:
                remedy = f"Give whole numbers for some of: {', '.join(names)}."
                raise VosError(f"the hand count {count!r} for {name!r} cannot be used", remedy)
    if isinstance(given, Mapping) and given:
        write_csv(kept, ["video", "count"], given.items())
    elif given and not isinstance(given, Mapping):
        if not read_hand_counts(given, names).counts:
            raise VosError("names none of the counted videos", f"They are: {', '.join(names)}.", path=given)
        write_text(kept, read_text(Path(given)))
    elif reset or given is not None:
        kept.unlink(missing_ok=True)
    return read_hand_counts(kept, names) if kept.exists() else HandCounts({}, [])


def _without_folders(error: VosError) -> str:
    """The message with only the file's name, since the page is handed to other people."""
    return str(VosError(error.problem, error.remedy, path=error.path and Path(error.path).name))
