"""Checks the path arguments of public functions."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import NoneType
from typing import Any, ParamSpec, TypeVar, get_args

from vos.core.errors import VosError

P = ParamSpec("P")
R = TypeVar("R")


def takes_paths(function: Callable[P, R]) -> Callable[P, R]:
    """Decorator: expand `~` in the arguments annotated `PathArg`, and reject a non-path where only a path will do."""
    signature = inspect.signature(function)
    kinds = {name: get_args(parameter.annotation) for name, parameter in signature.parameters.items()}
    paths = {
        name: {*allowed} - {str, os.PathLike[str]} for name, allowed in kinds.items() if os.PathLike[str] in allowed
    }

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        given = signature.bind(*args, **kwargs)
        for name in paths.keys() & given.arguments.keys():
            value, others = given.arguments[name], paths[name]
            if others <= {NoneType} and not isinstance(value, (str, os.PathLike, *others)):
                remedy = "Save it, and give its file or folder. `vos.Propagator` takes arrays."
                raise VosError(f"`{name}` must be a path, not of type {type(value).__name__}", remedy)
            given.arguments[name] = [*map(expand_home, value)] if type(value) in (list, tuple) else expand_home(value)
        return function(*given.args, **given.kwargs)

    return checked


def expand_home(value: Any) -> Any:
    """`~/rows` as a shell reads it. Any other value stays as it is."""
    if isinstance(value, str | Path) and str(value).startswith("~"):
        return type(value)(os.path.expanduser(value))  # noqa: PTH111 (Path's raises for a name such as ~draft.png)
    return value
