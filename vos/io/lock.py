"""One command at a time writes to an output."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vos.core.errors import VosError


@contextmanager
def exclusive(lock: Path, output: Path) -> Iterator[None]:
    """Hold the file `lock`, which the system frees if the process dies. Errors name `output`."""
    with ExitStack() as stack:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock, blocking=False))
        except Timeout as error:
            remedy = "Wait for it to end, or give another --out."
            raise VosError("is being written by another command", remedy, path=output) from error
        except OSError as error:
            remedy = "Check that --out is a folder, and its free space and permissions."
            raise VosError(f"cannot be written ({error.strerror})", remedy, path=output) from error
        yield
