"""`vos pretrain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import console, show_progress
from vos.cli.training import print_summary
from vos.core.settings.pretrain import PretrainSettings
from vos.core.text import printable


def command(
    videos: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    out: Path,
    probe: Path | None = None,
    split: str | None = None,
    overwrite: Annotated[bool, Parameter(negative="")] = False,
    config: Path | None = None,
    settings: Annotated[PretrainSettings | None, Parameter(name="*")] = None,
) -> None:
    """Learn correspondence from unlabelled video, for use with `--encoder RUN`.

    Parameters
    ----------
    videos
        Video files, folders of frames, or folders of those.
    out
        The run folder.
    probe
        A labelled data set by which to choose the best weights. By default held-out video is used, with no labels.
    split
        That data set's split.
    overwrite
        Replace a different or finished run.
    config
        A TOML file of settings. Flags win over it.
    """
    with show_progress() as progress:
        summary = vos.pretrain_encoder(
            videos,
            out,
            probe=probe,
            split=split,
            settings=settings,
            config=config,
            overwrite=overwrite,
            on_skip=lambda error: console.print(printable(f"Skipped {error}")),
            progress=progress,
        )
    print_summary(summary)
