"""When the running command began, so that a budget in minutes covers its imports and preparation too."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")
_began: ContextVar[float] = ContextVar("began")


@contextmanager
def timed() -> Iterator[None]:
    """Start the clock, unless an outer block has. `@timed()` does so for a function."""
    token = _began.set(_began.get(perf_counter()))
    try:
        yield
    finally:
        _began.reset(token)


def elapsed() -> float:
    """Seconds since the outermost `timed` block began."""
    return perf_counter() - _began.get()


def until(items: Iterable[T], minutes: float | None, *, share: float, least: int) -> Iterator[T]:
    """Stop taking `items` once that share of the budget is gone, but take the first `least`."""
    for taken, item in enumerate(items, 1):
        yield item
        if minutes is not None and taken >= least and elapsed() >= 60 * minutes * share:
            return
