"""The first pass of a job: any tracker through one video, into mask files, resuming where it was stopped."""

import pickle
import time
from contextlib import closing
from io import BytesIO
from pathlib import Path

import torch

from vos.core.protocols import Tracker
from vos.core.types import Progress, no_progress
from vos.io.atomic import atomic
from vos.io.background import write_behind
from vos.io.predictions import PredictionFolder
from vos.io.video import Video
from vos.propagate.plan import Plan
from vos.propagate.schedule import Schedule

FORMAT = 1
CHECKPOINT_SECONDS = 15.0


def track_video(
    tracker: Tracker, video: Video, plan: Plan, masks: PredictionFolder, scratch: Path, progress: Progress = no_progress
) -> None:
    """Write each of `masks` that is missing. `scratch` must hold nothing from a run with other inputs or settings."""
    missing = masks.missing()
    if not missing:
        return
    schedule = Schedule(tracker, video, plan, scratch / "spool")
    checkpoint = scratch / "checkpoint.pt"
    pending = _resume(schedule, checkpoint, missing) or set(range(len(video)))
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
    checkpoint.unlink(missing_ok=True)


def _save(schedule: Schedule, path: Path, pending: set[int]) -> None:
    buffer = BytesIO()  # Writing to a file itself, torch reports a full disk as an obscure RuntimeError.
    torch.save({"format": FORMAT, "pending": sorted(pending), "schedule": schedule.state_dict()}, buffer)
    with atomic(path) as partial:
        partial.write_bytes(buffer.getbuffer())


def _resume(schedule: Schedule, path: Path, missing: set[int]) -> set[int] | None:
    """Restore the checkpoint and return the frames still to come. Without a usable one, starting again is as right."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return None
    if state["format"] != FORMAT or not missing <= set(state["pending"]):
        return None
    schedule.load_state_dict(state["schedule"])
    return set(state["pending"])
