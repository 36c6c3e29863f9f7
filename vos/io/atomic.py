"""Writes that leave either the old file or the whole new one, and never replace what a user has changed."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from vos.core.errors import VosError
from vos.core.ledger import WATCHED, Ledger

_PARTIAL = ".partial-"
LEDGER = ".vos-written"
"""The ledger of a folder that has no sequence's record."""
_pending: ContextVar[dict[Path, Path] | None] = ContextVar("pending", default=None)


def protect(*files: Path) -> AbstractContextManager[None]:
    """Refuse now if one of these files of one folder is the user's. In the block, writing them marks them as ours."""
    ledger = Ledger(files[0].with_name(LEDGER))
    ledger.require_ours(files)
    return ledger.watching(files)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, and move it onto `path` if the block succeeds."""
    partial, ledger = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name}"), WATCHED.get(path)
    pending = _pending.get()
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if ledger and ledger.is_users(path):
                logging.getLogger("vos").warning("%r has your changes, so it is kept as it is.", str(path))
                return
            if ledger:
                ledger.add(path, partial)  # First, so that a killed command leaves no file that is not recorded.
            if pending is None:
                partial.replace(path)
            else:
                pending[path] = partial
        finally:
            if path not in (pending or ()):
                partial.unlink(missing_ok=True)


@contextmanager
def together() -> Iterator[None]:
    """Hold back this thread's `atomic` writes until the block succeeds, so that an error changes none of the files.

    It then removes the partial files that a killed command had left for the same paths.
    """
    pending: dict[Path, Path] = {}
    token = _pending.set(pending)
    try:
        yield
        for path, partial in pending.items():
            with _writing(path):
                partial.replace(path)
        clear_partials(pending)
    finally:
        _pending.reset(token)
        for partial in pending.values():
            partial.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check the folder's free space and permissions, then run the same command again."
        raise VosError(f"cannot be written ({error.strerror or error})", remedy, path=path) from error


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def clear_partials(paths: Iterable[Path]) -> None:
    """Remove what a killed command had written of these files. No other command may be writing them."""
    targets = set(paths)
    for folder in {target.parent for target in targets}:
        for partial in folder.glob(f"{_PARTIAL}*-*"):
            if folder / partial.name.removeprefix(_PARTIAL).partition("-")[2] in targets:
                partial.unlink()
