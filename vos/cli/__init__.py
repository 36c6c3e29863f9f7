"""The `vos` command: argument parsing, progress and tables. Nothing else prints."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from cyclopts import App, CycloptsError

from vos.cli.allocator import keep_freed_memory
from vos.core.errors import VosError
from vos.core.text import printable

# Each is the function `command` in the module of that name, which imports heavy libraries only once it is called.
COMMANDS: tuple[str, ...] = (
    "app",
    "run",
    "review",
    "report",
    "demo",
    "propagate",
    "eval",
    "frames",
    "pretrain",
    "train",
    "segment",
    "fuse",
    "check",
    "export",
)


def build_app(names: Sequence[str] = COMMANDS) -> App:
    app = App(
        name="vos",
        help="Segment, track and count fruit in video with almost no labels.",
        version=lambda: version("citrus-vos"),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, name in enumerate(names):
        app.command(import_module(f"vos.cli.{name}").command, name=name, sort_key=position)
    return app


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:  # Run as a program, so process-wide settings may change.
        _defer_garbage_collection()
        keep_freed_memory()
        warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the terminal cannot show is no fault.
    named = [name for name in words[:1] if name in COMMANDS]
    try:
        status = build_app(named or COMMANDS)(words, print_error=False, exit_on_error=False) or 0
        sys.stdout.flush()
        return status
    except CycloptsError as error:
        from vos.cli.usage import explain

        return _fail(f"error: {explain(error, named)}", 2)
    except VosError as error:
        return _fail(f"error: {error}")
    except KeyboardInterrupt:
        return _fail("Stopped. Run the same command again to go on.", 130)
    except MemoryError:
        return _fail("error: out of memory. Close other programs, or use smaller frames, and run the command again.")
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # By name, since importing torch would slow every command.
            raise
        return _fail("error: the GPU is out of memory. Close other programs, lower the sizes, or use --device cpu.")
    except OSError as error:
        _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return 141
        remedy = "Check paths, free space and permissions, then run the same command again."
        return _fail(f"error: {VosError(error.strerror or str(error), remedy, path=error.filename)}")


def _defer_garbage_collection() -> None:
    """Make full collections rare, and skip the one at exit: each walks all of torch's long-lived objects."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    atexit.register(gc.freeze)


def _fail(message: str, status: int = 1) -> int:
    print(printable(message), file=sys.stderr)  # noqa: T201
    return status


def _drop_unwritable_output() -> None:
    """Send standard output to the null device if it fails, or Python reports the same error again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
