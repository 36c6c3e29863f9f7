"""The first pass of a job: any tracker through one video, into mask files, resuming where it was stopped."""

import pickle
import time
from collections.abc import Generator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any, Protocol

import torch

from vos.core.protocols import Tracker
from vos.core.types import Prediction, Progress, no_progress
from vos.io.atomic import atomic
from vos.io.background import write_behind
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.propagate.plan import Plan
from vos.propagate.schedule import Schedule

FORMAT = 4
"""Raise it when a tracker's state changes, or the default network whose features that holds."""
CHECKPOINT_SECONDS = 15.0


class Steps(Protocol):
    """A pass through a video that can be saved and restored between any two steps, as a `Schedule` can."""

    done: int

    def __len__(self) -> int: ...

    def run(self) -> Generator[Prediction | None, None, None]: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def track_video(
    tracker: Tracker, video: Video, plan: Plan, masks: PredictionFolder, scratch: Path, progress: Progress = no_progress
) -> None:
    """Write each of `masks` that is missing. `scratch` must hold nothing from a run with other inputs or settings."""
    if masks.missing():
        take_steps(Schedule(tracker, video, plan, scratch / "spool"), video, masks, scratch, progress, keep=False)


def take_steps(
    schedule: Steps, video: Video, masks: PredictionFolder, scratch: Path, progress: Progress, *, keep: bool
) -> None:
    """Run `schedule` to its end, from its last checkpoint if there is one. With `keep`, the end is a checkpoint too."""
    missing, checkpoint = masks.missing(), scratch / "checkpoint.pt"
    if (pending := _resume(schedule, checkpoint, missing)) is None:
        pending = set(range(len(video)))
    masks.rewind(pending)
    missing, saved = masks.missing(), time.monotonic()
    with write_behind() as writer, closing(schedule.run()) as steps:
        for prediction in steps:
            if prediction is not None:
                pending.remove(prediction.index)
                if prediction.index in missing:
                    writer.submit(masks.save, prediction)
            if pending and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                writer.flush()  # A checkpoint vouches for every mask before it.
                _save(schedule, checkpoint, pending)
                saved = time.monotonic()
            progress(video.name, schedule.done, len(schedule))
    if keep:
        _save(schedule, checkpoint, pending)
    else:
        checkpoint.unlink(missing_ok=True)


def _save(schedule: Steps, path: Path, pending: set[int]) -> None:
    buffer = BytesIO()  # Writing to a file itself, torch reports a full disk as an obscure RuntimeError.
    torch.save({"format": FORMAT, "pending": sorted(pending), "schedule": schedule.state_dict()}, buffer)
    with atomic(path) as partial:
        partial.write_bytes(buffer.getbuffer())


def _resume(schedule: Steps, path: Path, missing: set[int]) -> set[int] | None:
    """Restore the checkpoint and return the frames still to come. Without a usable one, starting again is as right."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return None
    if state["format"] != FORMAT or not missing <= set(state["pending"]):
        return None
    schedule.load_state_dict(state["schedule"])
    return set(state["pending"])
