"""Checksums of the files that vos wrote, so that it never overwrites one that a user made or edited."""

import hashlib
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vos.core.errors import VosError

WATCHED: dict[Path, "Ledger"] = {}
"""The ledger of each file that a running job may write. Global, since jobs write from several threads."""


class Ledger:
    """A file of checksums, one a line, each of a written file's name and content."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = set(path.read_bytes().split()) if path.exists() else set()

    def is_ours(self, file: Path) -> bool:
        return _entry(file, file) in self.entries

    def is_users(self, file: Path) -> bool:
        return file.is_file() and file.stat().st_size > 0 and not self.is_ours(file)

    def require_ours(self, files: Iterable[Path]) -> None:
        if theirs := list(filter(self.is_users, files)):
            others = f" The same holds for {len(theirs) - 1} more, up to {theirs[-1].name}." * (len(theirs) > 1)
            raise VosError(
                f"was changed, or vos did not write it.{others}", "Move it, or write elsewhere.", path=theirs[0]
            )

    def clear(self) -> None:
        self.entries.clear()
        self.path.write_bytes(b"")

    def add(self, file: Path, content: Path | None = None) -> None:
        if (entry := _entry(file, content or file)) not in self.entries:
            with self.path.open("ab") as lines:
                lines.write(b"\n" + entry)
            self.entries.add(entry)

    @contextmanager
    def watching(self, files: Iterable[Path]) -> Iterator[None]:
        """Within the block, `atomic` records each of `files` that it writes, and skips any that the user has edited."""
        WATCHED.update(ours := {file: self for file in files if file not in WATCHED})
        try:
            yield
        finally:
            for file in ours:
                del WATCHED[file]


def _entry(file: Path, content: Path) -> bytes:
    digest, is_table = hashlib.sha256(os.fsencode(file.name) + b"\0"), file.suffix in (".csv", ".txt")
    with content.open("rb") as lines:
        while block := lines.read(2**20) + lines.readline():  # A BOM and CRLF line ends are not edits.
            digest.update(block.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n") if is_table else block)
    return digest.hexdigest()[:32].encode()
