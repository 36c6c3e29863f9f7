"""What jobs need to survive a kill or a full disk."""

import errno
import shutil
import sqlite3
from pathlib import Path

from vos.io.atomic import atomic

_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def copy_file(source: Path, target: Path) -> None:
    """Copy atomically."""
    with atomic(target) as partial:
        shutil.copyfile(source, partial)


def is_disk_full(error: BaseException | None) -> bool:
    """Whether the error, or one that caused it, is a write that found no room. No job passes over that."""
    if isinstance(error, sqlite3.OperationalError) or (isinstance(error, OSError) and error.errno in _FULL):
        return True
    return error is not None and is_disk_full(error.__cause__)
