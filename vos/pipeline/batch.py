"""Many sequences in one command: shared between processes and threads, and with one's fault stopping no other."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

from vos.core.errors import VosError
from vos.core.processes import rank_and_world_size
from vos.core.types import Progress
from vos.io.labels.names import listed
from vos.pipeline.sources import Source

T = TypeVar("T")
Worker = Callable[[Source, Progress], T]


def own_share(sources: Sequence[Source]) -> Sequence[Source]:
    """This process's. The processes never talk, so no group is formed."""
    rank, processes = rank_and_world_size()
    return sources[rank::processes]


def run_each(sources: Sequence[Source], work: Worker[T] | list[Worker[T]], progress: Progress) -> list[T]:
    """Do this process's share, on one thread a worker if `work` is a list of several.

    The first fault is raised at the end, with the names of all that failed.
    """
    share, workers = own_share(sources), work if isinstance(work, list) else [work]
    if len(share) == 1:
        return [workers[0](share[0], progress)]
    idle, stopped, awaited = SimpleQueue[Worker[T]](), Event(), 0
    for worker in workers:
        idle.put(worker)

    def report(number: int, task: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError
        if number == awaited:  # One bar shows one sequence.
            progress(f"{number + 1}/{len(share)} {task}", done, total)

    def run(number: int) -> T:
        worker = idle.get()
        try:
            return worker(share[number], partial(report, number))
        finally:
            idle.put(worker)

    results: list[T] = []
    faults: dict[str, VosError] = {}
    threads = ThreadPoolExecutor(len(workers))
    try:
        calls: list[Callable[[], T]] = [partial(run, number) for number in range(len(share))]
        if len(workers) > 1:
            calls = [threads.submit(call).result for call in calls]
        for awaited, call in enumerate(calls):
            try:
                results.append(call())
            except VosError as error:
                faults[share[awaited].name] = error
    finally:  # After Ctrl-C, the other threads stop at their next frame.
        stopped.set()
        threads.shutdown(cancel_futures=True)
    if faults:
        first = next(iter(faults.values()))
        tally = f"{len(results)} of {len(share)} sequences are done; not done: {listed(faults)}."
        raise VosError(first.problem, f"{first.remedy} {tally}", path=first.path) from first
    return results
