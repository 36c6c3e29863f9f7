"""Data-parallel training on Accelerate. With one process, every call here does nothing."""

import atexit
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, reduce
from torch import nn

from vos.core.processes import rank_and_world_size
from vos.nn.device import Compute

T = TypeVar("T")


class ProcessGroup:
    """The processes of one run. Only the main one touches the run folder, so machines need no shared disk."""

    def __init__(self, compute: Compute) -> None:
        self.rank, self.size = rank_and_world_size()
        # Accelerate's state keeps its first device for the life of the process, and it refuses a machine with several
        # RTX 40 cards unless its launcher set the environment. So a process on its own makes none.
        if self.size > 1:
            # The others wait while the main process validates.
            state = PartialState(cpu=compute.device.type == "cpu", timeout=timedelta(hours=2))
            self.rank, self.size = state.process_index, state.num_processes
            atexit.register(state.destroy_process_group)  # Its threads may abort a process that exits without this.
        self.is_main = self.rank == 0

    def broadcast(self, value: T) -> T:
        """The main process's `value`, in every process."""
        return broadcast_object_list([value])[0] if self.size > 1 else value

    def average(self, parameters: list[nn.Parameter], values: torch.Tensor) -> torch.Tensor:
        """Average the gradients in place, and `values`, in one exchange.

        DistributedDataParallel would overlap it with the backward pass, but ties an objective to one call of `forward`.
        """
        if self.size == 1:
            return values
        for parameter in parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        parts = [values, *(parameter.grad for parameter in parameters if parameter.grad is not None)]
        means = reduce(torch.cat([part.flatten() for part in parts]), "mean")
        for part, mean in zip(parts, means.split([part.numel() for part in parts]), strict=True):
            part.copy_(mean.view(part.shape))
        return values
