"""`vos eval`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from vos.cli.console import console, say, show_progress
from vos.cli.flags import Switch
from vos.core.errors import VosError
from vos.core.settings.eval import EvalSettings

_MOST_WORKERS = 8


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
    """Score masks against the truth: J and F, by the official DAVIS protocol unless told otherwise.

    Parameters
    ----------
    dataset
        The truth: the DAVIS layout, videos beside labels for some frames, or labelled photos.
    results
        A folder of `<sequence>/<frame>.png`.
    split
        The part of the data set to score. Where there are several, `val`.
    classes
        Keep only the true objects of these names.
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
        The folder for the two DAVIS CSV files, if not RESULTS.
    workers
        Processes to score with. One a core, up to 8.
    config
        A TOML file of settings.
    """
    from vos.eval import export, tables
    from vos.eval.compare import compare
    from vos.eval.scoring import evaluate
    from vos.eval.sources import open_truth

    for path, suffixes in (json, (".json",)), (html, (".html", ".htm")):
        if path is not None and path.suffix.lower() not in suffixes:
            raise VosError("is not a report's name", f"Give a file that ends in {suffixes[0]}.", path=path)
    if json and export.holds_other_json(json):
        raise VosError("exists, and is not a report of scores", "Give --json another file.", path=json)
    settings = EvalSettings.load(config, settings)
    truth = open_truth(dataset, results, settings, split=split, classes=classes, resolution=resolution)
    workers = workers or min(os.cpu_count() or 1, _MOST_WORKERS)
    with show_progress() as progress:
        scores, *others = (
            evaluate(truth, folder, settings=settings, workers=workers, progress=progress)
            for folder in ([results, against] if against else [results])
        )
    comparison = compare(scores, others[0]) if others else None

    shown = [tables.object_table(scores.objects)] * objects + tables.evaluation_tables(scores)
    console.out(tables.as_text(shown, scores.notes))
    if comparison:
        console.out("\n" + tables.as_text([tables.comparison_table(comparison)], [str(comparison)]))
    if json:
        export.write_json(scores, json, comparison)
    if html:
        from vos.eval.page import write_page

        write_page(scores, html, comparison)
    written = [*export.write_davis_tables(scores, out or results), *filter(None, [json, html])]
    console.line()
    say(f"Wrote {', '.join(map(str, written))}")
