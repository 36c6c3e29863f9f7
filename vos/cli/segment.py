"""`vos segment`."""

from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import counted, say, show_progress
from vos.cli.flags import Switch
from vos.core.settings.segment import SegmentSettings

if TYPE_CHECKING:
    from vos.pipeline.segmenting import SegmentResult


def command(
    source: Path,
    /,
    *,
    model: Path,
    out: Path,
    split: str | None = None,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[SegmentSettings | None, Parameter(name="*")] = None,
) -> None:
    """Find and count the fruit in each photo or frame, with a frame model alone.

    Parameters
    ----------
    source
        A photo, a video, a folder of either, or a data set.
    model
        The run folder of `vos train`.
    out
        The folder for masks, counts and overlays.
    split
        The data set's split.
    overwrite
        Replace the results of a different command.
    config
        A TOML file of settings. Flags win over it.
    """
    with show_progress() as progress:
        results = vos.segment_to(
            source,
            out,
            model=model,
            split=split,
            overwrite=overwrite,
            config=config,
            settings=settings,
            progress=progress,
        )
    for result in results:
        say(_describe(result))
    say(f"Masks and counts are in {out}")
    if any(result.is_video for result in results):
        say("Each frame is counted on its own. `vos run` counts each fruit once over a whole video.")


def _describe(result: "SegmentResult") -> str:
    counts = list(result.counts.values())
    if result.is_video:
        found = f"{mean(counts):.1f} fruit a frame over {counted(len(counts), 'frame')}, {max(counts)} at most"
    else:
        found = f"{sum(counts)} fruit in {counted(len(counts), 'photo')}"
    if result.by_class and not result.is_video:
        found += f" ({', '.join(f'{count} {name}' for name, count in result.by_class.items())})"
    return f"{result.name}: {found}{' (already done)' if result.skipped else ''}."
