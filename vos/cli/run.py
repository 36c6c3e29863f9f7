"""`vos run`."""

from pathlib import Path
from typing import Annotated

import vos
from vos.cli.console import counted, say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.core.settings.fuse import RunSettings


class Flags(RunSettings):
    pass


_PROPAGATION = "preset", "encoder", "weight", "instances", "new_objects"
group_flags(Flags, {"With label propagation, which is several times slower": _PROPAGATION})


def command(
    source: Path,
    /,
    *,
    out: Path,
    segmenter: Path | None = None,
    detections: Path | None = None,
    fusion: Path | None = None,
    mask: Path | None = None,
    split: str | None = None,
    no_mask: Switch = False,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[Flags | None, EACH_FIELD] = None,
) -> None:
    """Find, track and count the fruit in a video, a folder of videos or a data set.

    Parameters
    ----------
    source
        A video file, a folder of frames, a folder of videos or a data set.
    segmenter
        The run folder of `vos train`. Without it, one is learnt from about five --click or --box.
    detections
        Another detector's output instead: MOT text, COCO results, or a folder of YOLO text or masks.
    out
        The folder for the counts, report, masks and overlays.
    fusion
        The run folder of `vos fuse`, to fuse label propagation with the frame model. It is slower.
    mask
        Masks to start from or correct with, as in `vos propagate`.
    split
        The data set's split.
    no_mask
        Do not use a data set's first masks.
    overwrite
        Replace the results of a different command.
    config
        A TOML file of settings. Flags win over it.
    """
    with show_progress() as progress:
        results = vos.run_to(
            source,
            out,
            segmenter=segmenter,
            detections=detections,
            fusion=fusion,
            mask=mask,
            split=split,
            no_mask=no_mask,
            overwrite=overwrite,
            config=config,
            settings=settings,
            progress=progress,
        )
    for result in results:
        done = " (already done)" if result.skipped else ""
        kinds = ", ".join(f"{count} {name}" for name, count in result.classes.items())
        fruit = f"{result.objects} distinct fruit" + f" ({kinds})" * bool(kinds)
        say(f"{result.name}: {fruit} in {counted(result.frames, 'frame')}{done}.")
        if result.cuts:
            frames = ", ".join(map(str, result.cuts))
            say(f"{result.name}: {counted(len(result.cuts), 'cut')}, before frame {frames}.")
    if segmenter is None and detections is None:
        model = out / f"{results[0].name}.model"
        say(f"Look at {model / 'examples.jpg'} to see what it took for fruit. For more videos: --segmenter {model}")
    say(f"Results are in {out}" + ", with a report in report.html" * (out / "report.html").exists())
