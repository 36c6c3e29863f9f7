"""Many sequences in one command: shared between processes, and with one's fault stopping no other."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from vos.core.errors import VosError
from vos.core.processes import rank_and_world_size
from vos.core.types import Progress
from vos.io.labels.names import listed
from vos.pipeline.sources import Source

T = TypeVar("T")


def run_each(sources: Sequence[Source], work: Callable[[Source, Progress], T], progress: Progress) -> list[T]:
    """Do this process's share. The first fault is raised at the end, with the names of all that failed."""
    rank, processes = rank_and_world_size()  # The processes never talk, so no group is formed.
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
