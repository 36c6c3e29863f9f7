"""A budget in steps, or in minutes for the whole command: how much of it is spent, and whether a probe is due."""

import math

from vos.core.settings.training import TrainingSettings
from vos.training.history import History
from vos.training.task import Task

PROBE_SHARE = 0.2
"""The most of a budget in minutes that probes take, besides the first and the last."""
SAVING_SECONDS = 1.0


class Budget:
    def __init__(self, settings: TrainingSettings, task: Task, history: History) -> None:
        self._settings, self._history = settings, history
        self._seconds = None if settings.minutes is None else 60 * settings.minutes
        # The time reserved for finishing, in probes: the last probe, the calibration and the picture.
        self._probes_to_finish = 1 + 3 * (task.calibrate is not None) + (task.picture is not None)

    @property
    def spent(self) -> float:
        """The share of the learning that is done. The schedule follows it."""
        return self._history.step / self._settings.steps if self._seconds is None else self._history.spent

    def progress(self) -> tuple[str, int, int]:
        if self._seconds is None:
            return "Training (steps)", self._history.step, self._settings.steps
        return "Training (seconds)", round(min(self._history.seconds, self._seconds)), math.ceil(self._seconds)

    def after_step(self, took: float, now: float) -> float:
        """What `spent` becomes with a step that `took` these seconds: it reaches 1 while there is time to finish."""
        if self._seconds is None:
            return 0.0
        history = self._history
        finishing = SAVING_SECONDS + self._probes_to_finish * history.probe_seconds
        # The first probe includes warm-up, so this may be far too much. It is capped at half of the time to learn.
        for_learning = self._seconds - now + history.stepping
        left = self._seconds - now - min(finishing, for_learning / 2)
        return 1.0 if left < took / 2 else history.spent + (1 - history.spent) * took / (took + left)

    def can_probe(self) -> bool:
        history = self._history
        if self._seconds is None or not history.step or self.spent >= 1:
            return True
        return history.probing + history.probe_seconds <= PROBE_SHARE * self._seconds
