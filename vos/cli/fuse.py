"""`vos fuse`."""

from pathlib import Path
from typing import Annotated

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.cli.training import print_summary
from vos.core.clock import timed
from vos.core.settings.fuse import FuseSettings


@group_flags
class Flags(FuseSettings):
    pass


@timed()
def command(
    dataset: Path,
    /,
    *,
    segmenter: Path,
    out: Path,
    split: str | None = None,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[Flags | None, EACH_FIELD] = None,
) -> None:
    """Train the network that fuses a frame model's masks with propagated ones.

    Parameters
    ----------
    dataset
        Videos with masks for all or some of their frames, which the frame model was not trained on.
    segmenter
        The run folder of `vos train`.
    out
        The run folder.
    split
        The data set's split.
    overwrite
        Replace a different or finished run.
    config
        A TOML file of settings. Flags win over it.
    """
    with show_progress() as progress:
        summary = vos.train_fusion(
            dataset,
            out,
            segmenter=segmenter,
            split=split,
            settings=settings,
            config=config,
            overwrite=overwrite,
            warn=lambda message: say(f"Warning: {message}"),
            progress=progress,
        )
    print_summary(summary)
