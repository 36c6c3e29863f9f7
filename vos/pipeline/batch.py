"""Many sequences in one command: shared between processes, and with one's fault stopping no other."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from vos.core.errors import VosError
from vos.core.types import Progress
from vos.io.labels.names import listed
from vos.pipeline.sources import Source

T = TypeVar("T")

# Set by torchrun and by MPI, which `accelerate launch` starts. The processes never talk, so no group is formed.
_LAUNCHERS = (("RANK", "WORLD_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE"))


def process_share() -> tuple[int, int]:
    """This process's number from 0, and how many there are."""
    for rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


def run_each(sources: Sequence[Source], work: Callable[[Source, Progress], T], progress: Progress) -> list[T]:
    """Do this process's share. The first fault is raised at the end, with the names of all that failed."""
    rank, processes = process_share()
    share = sources[rank::processes]
    results: list[T] = []
    faults: dict[str, VosError] = {}
    for number, source in enumerate(share, 1):
        try:
            results.append(work(source, _prefixed(progress, f"{number}/{len(share)} " if len(share) > 1 else "")))
        except VosError as error:
            if len(share) == 1:
                raise
            faults[source.name] = error
    if faults:
        first = next(iter(faults.values()))
        tally = f"{len(results)} of {len(share)} sequences are done; not done: {listed(faults)}."
        raise VosError(first.problem, f"{first.remedy} {tally}", path=first.path) from first
    return results


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda task, done, total: progress(prefix + task, done, total)
