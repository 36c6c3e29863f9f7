"""The `vos` command: argument parsing, progress and tables. Nothing else prints."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from cyclopts import App

from vos.core.errors import VosError

# Each is the function `command` in the module of that name, which imports heavy libraries only once it is called.
COMMANDS: tuple[str, ...] = ()


def build_app(names: Sequence[str] = COMMANDS) -> App:
    app = App(
        name="vos",
        help="Segment, track and count fruit in video with almost no labels.",
        version=lambda: version("citrus-vos"),
        result_action="return_value",
    )
    for position, name in enumerate(names):
        app.command(import_module(f"vos.cli.{name}").command, name=name, sort_key=position)
    return app


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return build_app([name for name in words[:1] if name in COMMANDS] or COMMANDS)(words) or 0
    except VosError as error:
        print(f"error: {error}", file=sys.stderr)  # noqa: T201
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to go on.", file=sys.stderr)  # noqa: T201
        return 130
