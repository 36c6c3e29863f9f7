"""`vos pretrain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.cli.training import print_summary
from vos.core.clock import timed
from vos.core.settings.pretrain import PretrainSettings


class Flags(PretrainSettings):
    pass


group_flags(Flags, {"Expert: objectives": ("head", "backbone_rate", "temperature", "cycle_frames", "edge_dropout")})


@timed()
def command(
    videos: Annotated[list[Path], Parameter(negative="")],
    /,
    *,
    out: Path,
    probe: Path | None = None,
    split: str | None = None,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[Flags | None, EACH_FIELD] = None,
) -> None:
    """Learn from unlabelled video to carry masks better, for use with `--encoder RUN`.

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
            on_skip=lambda error: say(f"Skipped {error}"),
            progress=progress,
        )
    print_summary(summary)
