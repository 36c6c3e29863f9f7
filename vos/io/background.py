"""Decoding ahead and writing behind on threads, with a fixed number of frames in flight."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_DEPTH = 3


def read_ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """Yield `items`, none of which is None, making the next few on a thread. A fault is raised in its turn."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, source, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, source, None))
            yield item


class Writer:
    """Runs writes in order on a thread. A write's fault is raised by a later call."""

    def __init__(self, thread: ThreadPoolExecutor) -> None:
        self._thread = thread
        self._pending: deque[Future[object]] = deque()

    def submit(self, write: Callable[..., object], *arguments: object) -> None:
        self._pending.append(self._thread.submit(write, *arguments))
        if len(self._pending) > _DEPTH:
            self._pending.popleft().result()

    def flush(self) -> None:
        while self._pending:
            self._pending.popleft().result()


@contextmanager
def write_behind() -> Iterator[Writer]:
    """Yield a `Writer`, whose writes have all ended when the block has."""
    with ThreadPoolExecutor(1) as thread:
        writer = Writer(thread)
        yield writer
        writer.flush()
