"""The loop that trains encoders, frame models and fusion networks."""

import math
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vos.core.clock import elapsed, timed
from vos.core.errors import VosError
from vos.core.settings.training import TrainingSettings
from vos.core.types import PathArg, Progress, no_progress
from vos.io.images import write_image
from vos.nn.device import Compute
from vos.training.budget import SAVING_SECONDS, Budget
from vos.training.checkpoint import Checkpoint, snapshot
from vos.training.distributed import ProcessGroup
from vos.training.folder import CHECKPOINT, CURVES, METRICS, SAMPLES, RunFolder
from vos.training.history import History
from vos.training.optimizer import build_optimizer, set_rate
from vos.training.task import Batch, Summary, Task


@timed()
def fit(
    build: Callable[[Compute], Task],
    settings: TrainingSettings,
    out: PathArg,
    *,
    inputs: Mapping[str, Any],
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Train the task that `build` makes, and leave its best weights in the run folder `out`.

    `inputs` identifies the data in JSON values (see `vos.io.digest`). With the same inputs and settings, an unfinished
    run resumes and a finished one is skipped without calling `build`. torch is seeded before `build` is called.
    """
    compute = Compute.choose(settings.device, settings.precision)
    group = ProcessGroup(compute)
    folder = RunFolder(Path(out), settings, inputs, overwrite=overwrite)
    with folder.locked() if group.is_main else nullcontext():
        if done := group.broadcast(folder.inspect() if group.is_main else None):
            return done
        torch.manual_seed(settings.seed)
        seconds = None if settings.minutes is None else 60 * settings.minutes
        with timed(seconds):
            trainer = _Trainer(build(compute), settings, compute, group, folder)
            trainer.train(progress)
        with timed(None if seconds is None else seconds - trainer.resumed_at - SAVING_SECONDS):
            return group.broadcast(trainer.finish())


class _Trainer:
    def __init__(
        self, task: Task, settings: TrainingSettings, compute: Compute, group: ProcessGroup, folder: RunFolder
    ) -> None:
        self.task, self.settings, self.compute, self.group, self.folder = task, settings, compute, group, folder
        self.module = task.module.to(compute.device)
        self.parameters = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
        self.optimizer = build_optimizer(self.module, settings, task.rate_factors)
        if folder.resumes:
            start = Checkpoint.read(folder.path / CHECKPOINT)
        else:
            start = Checkpoint.capture(History(), self.module, self.optimizer, {})
        start = group.broadcast(start)
        try:
            start.restore(self.module, self.optimizer)
        except RuntimeError as error:
            remedy = "Delete it to train again from the start."
            raise VosError("is of another network than this run's", remedy, path=folder.path / CHECKPOINT) from error
        self.module.train()
        self.history, self.best = start.history, start.best
        self.resumed_at, self.budget = self.history.seconds, Budget(settings, task, self.history)
        self.saved_at = self.history.seconds = self.seconds
        if group.is_main:
            folder.begin(device=str(compute.device), dtype=str(compute.dtype), processes=group.size)

    @property
    def seconds(self) -> float:
        return self.resumed_at + elapsed()

    def train(self, progress: Progress) -> None:
        with closing(_prefetch(self.task, self.settings.seed, self.history.step, self.group.rank)) as batches:
            while True:
                if self.group.is_main:
                    progress(*self.budget.progress())
                    self._probe_and_checkpoint()
                if self.budget.spent >= 1:
                    return
                started = self.seconds
                batch = next(batches)
                self.history.waiting += self.seconds - started
                self._step(batch, started)
                self.history.stepping += self.seconds - started

    def _step(self, batch: Batch, started: float) -> None:
        history, device = self.history, self.compute.device
        # Seeding every step leaves no generator state for a checkpoint to hold.
        seeds = np.random.SeedSequence([self.settings.seed, history.step, self.group.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        rate = set_rate(self.optimizer, self.settings, self.budget.spent)
        if not self.module.training:
            self.module.train()
        with self.compute.autocast():
            losses = self.task.objective({name: value.to(device) for name, value in batch.items()})
        terms = torch.stack([loss.float() for loss in losses.values()])
        self.optimizer.zero_grad()
        terms.sum().backward()
        # The main process's remaining budget is reduced with the gradients, so that all stop at the same step.
        history.seconds = self.seconds
        spent = self.budget.after_step(history.seconds - started, history.seconds)
        clock = terms.new_tensor([(1 - spent) * self.group.size * self.group.is_main])
        *values, left = self.group.average(self.parameters, torch.cat([terms.detach(), clock])).tolist()
        history.spent = 1 - left
        named = dict(zip(losses, values, strict=True))
        for name, value in named.items():
            self._require_finite(f"{name} loss", value)
        norm = torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip_norm)
        self._require_finite("gradient", norm.item())
        self.optimizer.step()
        history.add(named, rate)

    def _probe_and_checkpoint(self) -> None:
        """Each only if it is due."""
        history = self.history
        due = int(self.budget.spent * self.settings.probes + 1e-9)
        if due > history.probed and self.budget.can_probe():
            history.probed, started = due, self.seconds
            self._probe()
            history.probe_seconds = self.seconds - started
            history.probing += history.probe_seconds if history.step else 0
        elif history.seconds - self.saved_at < self.settings.checkpoint_seconds:
            return
        self.saved_at = history.seconds
        history.write_table(self.folder.path / METRICS)
        if self.budget.spent < 1:
            Checkpoint.capture(history, self.module, self.optimizer, self.best).write(self.folder.path / CHECKPOINT)

    def _probe(self) -> None:
        """Score the module, and save it if it is the best so far."""
        history = self.history
        row = history.row()
        self.module.eval()
        if self.task.probe is not None:
            with torch.no_grad():
                row["score"] = float(self.task.probe())
            self._require_finite(self.task.score_name, row["score"])
            margin = 0 if history.best_step else self.task.least_gain
            if self.best and row["score"] <= history.series("score")[history.best_step] + margin:
                return
        history.best_step, self.best = history.step, snapshot(self.module)
        # The starting weights are not saved: after an interruption they would look like a trained model.
        if history.step:
            self.task.save(self.folder.path)

    def _require_finite(self, name: str, value: float) -> None:
        if not math.isfinite(value):
            problem = f"the {name} became {value} after {self.history.step} steps; the last good checkpoint is kept"
            remedy = "Train again with a lower --learning-rate or with --precision fp32."
            raise VosError(problem, remedy, path=self.folder.path)

    def finish(self) -> Summary:
        history, task, path = self.history, self.task, self.folder.path
        scores = history.series("score")
        summary = Summary(
            folder=path,
            steps=history.step,
            seconds=self.seconds,
            learning_seconds=history.stepping,
            data_wait=history.waiting / history.stepping,
            score_name=task.score_name,
            first_score=scores.get(0),
            best_score=scores.get(history.best_step),
            best_step=history.best_step,
        )
        if self.group.is_main:
            self.module.load_state_dict(self.best)
            self.module.eval()
            with torch.no_grad():
                if task.calibrate is not None:
                    task.calibrate()
                task.save(path)
                if task.picture is not None:
                    write_image(path / SAMPLES, task.picture())
            history.write_curves(path / CURVES, task.score_name)
            self.folder.finish(summary := replace(summary, seconds=self.seconds))
        return summary


def _prefetch(task: Task, seed: int, first: int, rank: int) -> Generator[Batch, None, None]:
    pool = ThreadPoolExecutor(1)
    ahead: deque[Future[Batch]] = deque()
    try:
        for step in count(first):
            ahead.append(pool.submit(task.batches, seed, step, rank))
            if len(ahead) > 2:
                yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
