"""What a stage hands to the loop, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor, nn

from vos.core.protocols import Objective
from vos.core.types import Frame

Batch = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class Task:
    """A module with its losses, batches and validation, as `fit` trains it."""

    module: nn.Module
    """Holds all that training changes. The loop moves it to the device, and optimises what requires a gradient."""
    objective: Objective
    """Runs under autocast, on a batch that is on the device. It may use torch's global generator."""
    batches: Callable[[int, int, int], Batch]
    """Makes the batch for (seed, step, rank) from those alone. It runs on a thread, so it needs its own generator."""
    save: Callable[[Path], None]
    """Writes the module as it is now into the run folder, with `vos.nn.weights.save_model`."""
    probe: Callable[[], float] | None = None
    """Validation: scores the module in eval mode; higher is better. Without one, the last weights are kept."""
    score_name: str = "score"
    least_gain: float = 0.0
    """The starting weights are kept unless the score rises by more than this, which is the probe's noise."""
    calibrate: Callable[[], None] | None = None
    """Tunes what gradients do not, such as a threshold, on the best weights before they are saved for the last time.

    To keep to a budget in minutes, it and `picture` take their examples through `vos.core.clock.in_time`.
    """
    picture: Callable[[], Frame] | None = None
    """Draws `samples.jpg`, once the best weights are back in the module."""
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    """Scales the learning rate of the parameters whose names start with a key."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """How a run went. The scores are None where there was no probe."""

    folder: Path
    steps: int
    seconds: float
    """Of the whole command, and of any attempts that it resumed."""
    data_wait: float
    """The share of the steps' time spent waiting for batches."""
    score_name: str
    first_score: float | None
    best_score: float | None
    best_step: int
    """The step whose weights were kept: 0 if training gained nothing."""
    learning_seconds: float | None = None
    """The part of `seconds` that the steps took."""
    skipped: bool = False
    """An identical run had already finished."""
