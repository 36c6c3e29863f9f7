"""`vos propagate`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import counted, say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.core.errors import VosError
from vos.core.processes import rank_and_world_size
from vos.core.settings.job import JobSettings

if TYPE_CHECKING:
    from vos.pipeline.job import SequenceResult


@group_flags
class Flags(JobSettings):
    pass


def command(
    source: Path,
    /,
    *,
    out: Path,
    mask: Path | None = None,
    split: str | None = None,
    remove: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[Flags | None, EACH_FIELD] = None,
) -> None:
    """Carry masks through a video, a folder of videos or a data set.

    Parameters
    ----------
    source
        A video file, a folder of frames, a folder of videos or a data set.
    out
        The folder for masks, tables and overlays.
    mask
        A mask or label file, or a folder of them named after their frames. For a folder of videos, a folder with
        one of those for each video's name.
    split
        The data set's split.
    remove
        ID@FRAME: stop following that object at that frame position, counted from 0.
    overwrite
        Replace the results of a different command.
    config
        A TOML file of settings. Flags win over it.
    """
    removals = _parse_removals(remove or [])
    with show_progress() as progress:
        results = vos.propagate_to(
            source,
            out,
            mask=mask,
            split=split,
            remove=removals,
            overwrite=overwrite,
            config=config,
            settings=settings,
            progress=progress,
        )
    for result in results:
        say(_describe(result))
    say(_whereabouts(results, out))


def _describe(result: "SequenceResult") -> str:
    line = f"{result.name}: {counted(result.objects, 'object')} in {counted(result.frames, 'frame')}"
    line += " (already done)." if result.skipped else "."
    return f"{line} Frames most worth correcting: {', '.join(result.review)}." if result.review else line


def _whereabouts(results: "list[SequenceResult]", out: Path) -> str:
    rank, processes = rank_and_world_size()
    if processes > 1:
        return f"Process {rank + 1} of {processes} has done its share. Results are in {out}"
    if len(results) == 1:
        paths = filter(None, (results[0].masks, results[0].table, results[0].overlay))
        return f"Results are in {out}: {', '.join(path.name for path in paths)}"
    return f"Results are in {out}"


def _parse_removals(words: list[str]) -> dict[int, list[int]]:
    removals: dict[int, list[int]] = {}
    for word in words:
        if not (match := re.fullmatch(r"(\d+)@(\d+)", word.strip())):
            raise VosError(f"--remove {word} is not ID@FRAME", "Write, for example, --remove 3@120.")
        removals.setdefault(int(match[2]), []).append(int(match[1]))
    return removals
