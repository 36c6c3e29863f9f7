"""Runs one long job at a time beside the page, with progress, time left and a way to stop it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any, Literal

from pydantic import BaseModel

from vos.core.errors import VosError
from vos.core.types import Progress
from vos.io.atomic import clear_partials, write_text

_RATE_SECONDS = 20.0
"""The time left is estimated from the rate over this window."""


class Task(BaseModel):
    """What the user asked for. It is stored until it is done, so that it can go on after a stop or a kill."""

    format: Literal[1] = 1
    kind: Literal["follow", "count"]
    videos: list[str]
    subject: str = ""
    """The videos in the user's words."""
    model: str | None = None
    """For `count`: a saved frame model."""
    examples: str | None = None
    """For `count`, in place of `model`: the video whose marks are learnt from."""


Stage = Callable[[str, str], Progress]
"""Given a stage's title and its video's key, returns that stage's `Progress`."""
Work = Callable[[Task, Stage], list[str]]
"""Does a task, and returns what the user should be told."""


class _Stopped(BaseException):
    """Raised from a job's progress callback. Like KeyboardInterrupt, it is not caught on the way out."""


class JobRunner:
    def __init__(self, work: Work, pending: Path, explain: Callable[[Exception], str]) -> None:
        self._work, self._pending, self._explain = work, pending, explain
        self._stop, self._starting = Event(), Lock()
        self._thread: Thread | None = None
        self.status: dict[str, Any] = {"state": "idle"}
        """`state` is idle, running, stopping, stopped, failed or done."""
        with suppress(OSError, ValueError):
            self.status = {"state": "stopped", "task": Task.model_validate_json(pending.read_bytes()).model_dump()}

    def start(self, task: Task) -> None:
        with self._starting:
            if self.status["state"] in ("running", "stopping"):
                raise VosError("another job is running", "Wait for it to end, or stop it.")
            clear_partials([self._pending])
            write_text(self._pending, task.model_dump_json())
            self._stop.clear()
            self.status = {"state": "running", "task": task.model_dump(), "run": time.time(), "title": "Starting"}
            self._thread = Thread(target=self._run, args=(task,), daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Stop the running job at its next step, or else forget the last one."""
        with self._starting:
            if self.status["state"] in ("running", "stopping"):
                self._stop.set()
                self.status["state"] = "stopping"
            else:
                self._pending.unlink(missing_ok=True)
                self.status = {"state": "idle"}

    def close(self, seconds: float) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(seconds)

    def _run(self, task: Task) -> None:
        end: dict[str, Any]
        try:
            end = {"state": "done", "notes": self._work(task, self._stage)}
            self._pending.unlink(missing_ok=True)
        except _Stopped:
            end = {"state": "stopped"}
        except Exception as error:
            if not isinstance(error, VosError | OSError):
                logging.getLogger(__name__).exception("The job failed")
            end = {"state": "failed", "notes": [self._explain(error)]}
        with self._starting:
            self.status = {"task": task.model_dump(), "run": self.status["run"], **end}

    def _stage(self, title: str, video: str) -> Progress:
        samples: deque[tuple[str, float, int]] = deque()

        def report(step: str, done: int, total: int) -> None:
            if self._stop.is_set():
                raise _Stopped
            now = time.monotonic()
            while samples and (samples[0][0] != step or (len(samples) > 2 and now - samples[0][1] > _RATE_SECONDS)):
                samples.popleft()
            # On resuming, finished frames pass at once and say nothing of the rate.
            if len(samples) == 1 and now - samples[0][1] < 0.01:
                samples.clear()
            samples.append((step, now, done))
            _, then, before = samples[0]
            left = (total - done) * (now - then) / (done - before) if now - then > 1 and done > before else None
            step = "" if step in title else step.rpartition(": ")[2].lower()
            self.status.update(title=title, video=video, step=step, done=done, total=total, left=left)

        report("", 0, 0)
        return report
