"""What a check finds."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from vos.core.errors import VosError
from vos.core.text import printable


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


@dataclass
class CheckReport:
    path: Path
    contents: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What would stop a command, or make its results wrong."""
    warnings: list[str] = field(default_factory=list)
    """What is often a mistake, but may be meant."""

    @property
    def ok(self) -> bool:
        return not self.faults

    def add_fault(self, fault: VosError) -> None:
        self.faults.append(str(fault))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note the block's fault and go on after it."""
        try:
            yield
        except VosError as fault:
            self.add_fault(fault)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """List what the readers warn of in the block, in place of logging it."""

        def note(record: logging.LogRecord) -> bool:
            self.warnings.append(record.getMessage())
            return False

        logging.getLogger("vos").addFilter(note)
        try:
            yield
        finally:
            logging.getLogger("vos").removeFilter(note)

    def __str__(self) -> str:
        lines = [str(self.path), *(f"  {line}" for line in self.contents)]
        lines += [f"warning: {line}" for line in self.warnings] + [f"fault: {line}" for line in self.faults]
        lines.append(f"{counted(len(self.faults), 'fault')}, {counted(len(self.warnings), 'warning')}.")
        return "\n".join(map(printable, lines))
