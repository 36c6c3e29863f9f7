"""Writes that leave either the old file or the whole new one, and never replace what a user has changed."""

import hashlib
import logging
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from vos.core.errors import VosError

_PARTIAL = ".partial-"
_watched: dict[Path, "Ledger"] = {}


class Ledger:
    """What vos wrote, as one digest of name and content a line. Any other file is the user's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = set(path.read_bytes().split()) if path.exists() else set()

    def is_users(self, file: Path) -> bool:
        return file.is_file() and file.stat().st_size > 0 and _entry(file, file) not in self.entries

    def require_ours(self, files: Iterable[Path]) -> None:
        if file := next(filter(self.is_users, files), None):
            raise VosError("was changed, or vos did not write it", "Move it, or write elsewhere.", path=file)

    def add(self, file: Path, content: Path | None = None) -> None:
        if (entry := _entry(file, content or file)) not in self.entries:
            with self.path.open("ab") as lines:
                lines.write(b"\n" + entry)
            self.entries.add(entry)

    @contextmanager
    def watching(self, files: Iterable[Path]) -> Iterator[None]:
        """Within the block, `atomic` enters each of `files` that it writes, and keeps any that is the user's."""
        _watched.update(ours := {file: self for file in files if file not in _watched})
        try:
            yield
        finally:
            for file in ours:
                del _watched[file]


def _entry(file: Path, content: Path) -> bytes:
    digest, is_table = hashlib.sha256(os.fsencode(file.name) + b"\0"), file.suffix in (".csv", ".txt")
    with content.open("rb") as lines:
        while block := lines.read(2**20) + lines.readline():  # A table saved again on Windows says the same.
            digest.update(block.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") if is_table else block)
    return digest.hexdigest()[:32].encode()


def protect(*files: Path) -> AbstractContextManager[None]:
    """Refuse now if one of these files of one folder is the user's. In the block, writing them marks them as ours."""
    ledger = Ledger(files[0].with_name(".vos-written"))
    ledger.require_ours(files)
    return ledger.watching(files)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, and move it onto `path` if the block succeeds."""
    partial, ledger = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name}"), _watched.get(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if ledger and ledger.is_users(path):
                logging.getLogger("vos").warning("%r has your changes, so it is kept as it is.", str(path))
                return
            if ledger:
                ledger.add(path, partial)  # First, so that a killed command leaves no file that is not entered.
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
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
