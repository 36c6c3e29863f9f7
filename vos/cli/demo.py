"""`vos demo`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import console, show_progress
from vos.core.settings.propagate import PropagateSettings
from vos.core.text import printable


def command(
    *,
    out: Path = Path("demo"),
    overwrite: Annotated[bool, Parameter(negative="")] = False,
    settings: Annotated[PropagateSettings | None, Parameter(name="*")] = None,
) -> None:
    """Draw an orchard clip, carry its first mask through it, and score the result. It needs no data.

    Parameters
    ----------
    out
        The folder for the clip and the results.
    overwrite
        Replace the results of a demo with other settings.
    """
    from vos.eval import export, tables
    from vos.io.synthetic import SPLIT_FILE, write_orchard

    data, results = out / "drawn-orchard", out / "results"
    with show_progress() as progress:
        if not (data / SPLIT_FILE).exists():
            write_orchard(data)
        (result,) = vos.propagate_to(
            data, results, split="val", overwrite=overwrite, settings=settings, progress=progress
        )
        scores = vos.evaluate(data, results, split="val", progress=progress)
    export.write_davis_tables(scores, results)
    console.print(f"Followed {result.objects} fruit through {result.frames} drawn frames, from the first mask alone.\n")
    console.out(tables.as_text(tables.evaluation_tables(scores), []))
    console.print("\n" + printable(f"Results are in {results}. Watch {result.overlay}"))
