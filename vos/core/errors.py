"""The one error that users are meant to see."""

from os import PathLike


class VosError(Exception):
    """An error in the user's input or environment. Its message is one line, made of `path`, `problem` and `remedy`.

    Catch it to skip a bad file: `except vos.VosError as error: print(error)`.
    """

    def __init__(self, problem: str, remedy: str, *, path: str | PathLike[str] | None = None) -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy, self.path = problem, remedy, path

    def __str__(self) -> str:
        where = "" if self.path is None else f"{self.path}: "
        return f"{where}{self.problem.rstrip('.')}. {self.remedy}"
