"""`vos pretrain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.cli.training import print_summary
from vos.core.clock import timed
from vos.core.processes import rank_and_world_size
from vos.core.settings.pretrain import PretrainSettings

UNPROVEN = (
    "That score is of drawn fruit in simulated motion. On real video, no pretraining that we tried has gained "
    "anything. Give --probe a labelled clip to see whether it does on yours."
)
_EXPERT = (
    "from_scratch",
    "layers",
    "head",
    "backbone_rate",
    "temperature",
    "cycle_frames",
    "patch",
    "crop",
    "edge_dropout",
)


class Flags(PretrainSettings):
    pass


group_flags(Flags, {"Expert: objectives": _EXPERT})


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
    """Fit an encoder or a refiner of masks to unlabelled video, for use with `--encoder RUN`.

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
    if probe is None and summary.best_step and not rank_and_world_size()[0]:
        say(UNPROVEN)
