"""The one training loop, run folders and resume."""

from vos.training.loop import fit
from vos.training.task import Batch, Summary, Task

__all__ = ["Batch", "Summary", "Task", "fit"]
