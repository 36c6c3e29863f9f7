"""Progress bars and plain lines. Users' text is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from vos.core.text import printable
from vos.core.types import Progress

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(line: str) -> None:
    """Print one line, with any control characters in users' names spelt out."""
    console.print(printable(line))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a `Progress` that draws one bar, with the time left, on standard error."""
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    screen = Console(stderr=True)
    with bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=screen, transient=True, disable=not screen.is_terminal
    ) as bar:
        line = bar.add_task("Starting", total=None)

        def report(task: str, done: int, total: int) -> None:
            if task != bar.tasks[0].description:
                bar.reset(line, description=task, completed=done, total=total)
            bar.update(line, completed=done, total=total)

        yield report
