"""`vos eval`."""

import os
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from vos.cli.console import console, say, show_progress
from vos.cli.flags import Switch
from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings

_MAX_WORKERS = 8


def command(
    dataset: Annotated[Path, Parameter(alias="--davis_path")],
    results: Annotated[Path, Parameter(alias="--results_path")],
    *,
    split: Annotated[str | None, Parameter(alias="--set")] = None,
    settings: Annotated[EvalSettings | None, Parameter(name="*")] = None,
    classes: Annotated[list[str] | None, Parameter(consume_multiple=True, negative="")] = None,
    resolution: str | None = None,
    against: Path | None = None,
    objects: Switch = False,
    json: Path | None = None,
    html: Path | None = None,
    out: Path | None = None,
    workers: int | None = None,
    config: Path | None = None,
) -> None:
    """Score results: J&F by the official DAVIS protocol, HOTA, IDF1, MOTA and the count's error.

    Parameters
    ----------
    dataset
        The truth: DAVIS or MOTChallenge folders, videos beside labels, labelled photos, or a CSV of hand counts.
    results
        The --out folder of a vos command, or a folder of `<sequence>/<frame>.png` or of MOT `<sequence>.txt`.
    split
        The part of the data set to score. Where there are several, `val`.
    classes
        Keep only the objects of these names.
    resolution
        The folder of the DAVIS layout to use, such as `Full-Resolution`.
    against
        Other results, to compare with object by object.
    objects
        Print a row for each object too.
    json
        Write all the scores to this file, at full precision.
    html
        Write a page with J and F over time, and pictures of the worst objects.
    out
        The folder for CSV files. Without it, only the two DAVIS files are written, into RESULTS.
    workers
        Processes to score with. One a core, up to 8.
    config
        A TOML file of settings.
    """
    from vos.eval import export
    from vos.eval.compare import compare
    from vos.eval.result import object_table
    from vos.eval.scoring import evaluate
    from vos.eval.tables import as_text
    from vos.io.atomic import protect

    for path, suffixes in (json, (".json",)), (html, (".html", ".htm")):
        if path is not None and path.suffix.lower() not in suffixes:
            raise VosError("is not a report's name", f"Give a file that ends in {suffixes[0]}.", path=path)
        if path is not None:
            protect(path)  # Refuses a file of the user's before any time is spent.
    settings = EvalSettings.load(config, settings)
    choice: dict[str, Any] = {"split": split, "classes": classes, "resolution": resolution, "settings": settings}
    workers = workers or min(os.cpu_count() or 1, _MAX_WORKERS)
    with show_progress() as progress:
        scores = evaluate(dataset, results, **choice, workers=workers, progress=progress)
        other = against and evaluate(scores.dataset or dataset, against, **choice, workers=workers, progress=progress)
    comparison = compare(scores, other) if other else None

    shown = [object_table(scores.objects)] if objects and scores.objects else []
    console.out(as_text(shown + scores.tables(), scores.notes))
    if comparison:
        console.out("\n" + as_text([comparison.table()], [str(comparison)]))
    if json:
        export.write_json(scores, json, comparison)
    if html:
        from vos.eval.page import write_page

        write_page(scores, html, comparison)
    tables = export.write_tables(scores, out or results) if out or (scores.objects and results.is_dir()) else []
    if written := [*tables, *filter(None, [json, html])]:
        console.line()
        say(f"Wrote {', '.join(map(str, written))}")
