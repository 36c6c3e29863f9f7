"""`vos train`."""

from pathlib import Path
from typing import Annotated

import vos
from vos.cli.console import say, show_progress
from vos.cli.flags import EACH_FIELD, Switch, group_flags
from vos.cli.training import print_summary
from vos.core.clock import timed
from vos.core.settings.segment import TrainSettings


class Flags(TrainSettings):
    pass


group_flags(
    Flags,
    {
        "Network and crops": (
            "network",
            "encoder",
            "pretrained",
            "stride",
            "frozen_stride",
            "dilated",
            "width",
            "batch_size",
            "crop",
            "augment",
            "encoder_rate",
        ),
        "From examples": ("teacher", "outliner", "teacher_megapixels"),
        "Expert: losses": {
            "point_loss",
            "watershed",
            *(name for name in Flags.model_fields if name.endswith("_weight")),
        },
    },
)


@timed()
def command(
    data: Path,
    /,
    *,
    out: Path,
    examples: Path | None = None,
    mend: Path | None = None,
    split: str | None = None,
    val: str | None = None,
    overwrite: Switch = False,
    config: Path | None = None,
    settings: Annotated[Flags | None, EACH_FIELD] = None,
) -> None:
    """Train a frame model from masks, boxes or points, or from a few examples.

    Parameters
    ----------
    data
        A folder of photos or videos with their labels, a label file, or a data set.
    out
        The run folder.
    examples
        A label file with only some of the fruit, such as five clicks. DATA then needs no labels.
    mend
        A frame model to train a little further, away from the points of the class background in --examples.
    split
        The split to train on. By default `train`, if there is one.
    val
        A split, or other labelled data, by which to choose the best weights. By default some of DATA is held out.
    overwrite
        Replace a different or finished run.
    config
        A TOML file of settings. Flags win over it.
    """
    with show_progress() as progress:
        summary = vos.train(
            data,
            out,
            examples=examples,
            mend=mend,
            split=split,
            val=val,
            settings=settings,
            config=config,
            overwrite=overwrite,
            progress=progress,
        )
    print_summary(summary)
    if examples is not None:
        print_doubts(out)


def print_doubts(run: Path) -> None:
    """Point to what a model learnt from examples took for fruit, and say if it is unsure."""
    from vos.pipeline.examples import PICTURE, read_doubts
    from vos.training.folder import SAMPLES

    say(f"Check what it took for fruit in {run / (PICTURE if (run / PICTURE).exists() else SAMPLES)}")
    for doubt in read_doubts(run):
        say(f"Unsure: {doubt}")
