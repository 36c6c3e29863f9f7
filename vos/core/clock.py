"""A command's time budget, counted from its start so that it covers imports and preparation too."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")
_began: ContextVar[float] = ContextVar("began")
_allowed: ContextVar[float] = ContextVar("allowed", default=math.inf)


@contextmanager
def timed(seconds: float | None = None) -> Iterator[None]:
    """Start the clock, unless an outer block has. `@timed()` does so for a function. `seconds` is the whole budget."""
    tokens = _began.set(_began.get(perf_counter())), _allowed.set(_allowed.get() if seconds is None else seconds)
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)


def elapsed() -> float:
    """Seconds since the outermost `timed` block began."""
    return perf_counter() - _began.get()


def in_time(items: Iterable[T], *, share: float = 1, least: int = 1) -> Iterator[T]:
    """Yield at least `least` items, and more until `share` of the remaining time budget would be exceeded."""
    start, allowed = perf_counter(), _allowed.get()
    left = allowed if allowed == math.inf else allowed - elapsed()
    for taken, item in enumerate(items, 1):
        yield item
        if taken >= least and (perf_counter() - start) * (taken + 1) / taken > share * left:
            return
