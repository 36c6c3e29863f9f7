"""The one error that users are meant to see."""

from os import PathLike


class VosError(Exception):
    """A fault that the user can mend. The message is one line: the file, the problem and the remedy."""

    def __init__(self, problem: str, remedy: str, *, path: str | PathLike[str] | None = None) -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy, self.path = problem, remedy, path

    def __str__(self) -> str:
        where = "" if self.path is None else f"{self.path}: "
        return f"{where}{self.problem.rstrip('.')}. {self.remedy}"
