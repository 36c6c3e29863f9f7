"""Writes docs/python.md from the docstrings of the names that `vos` exports.

python scripts/python_reference.py
"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import vos

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def signature(name: str, function: Any) -> str:
    """Names and defaults. The types are in the source, for editors."""
    found = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    text = str(found.replace(parameters=parameters, return_annotation=found.empty))
    return name + re.sub(r"<(?:built-in )?function (\w+)[^>]*>", r"\1", text)


def members(kind: type) -> Iterator[str]:
    """A line for each public field, property and method that has a docstring."""
    for name, text in re.findall(r'^    ([a-z]\w*): .*\n    """(.*)"""$', inspect.getsource(kind), re.MULTILINE):
        yield f"- `{name}`: {text}"
    for name, member in vars(kind).items():
        if name.startswith("_") or not (callable(member) or isinstance(member, property | cached_property)):
            continue
        if text := inspect.getdoc(member):
            yield f"- `{signature(name, member) if callable(member) else name}`: {' '.join(text.split())}"


def page() -> str:
    parts = ["# Python names", "Made from the docstrings by `python scripts/python_reference.py`."]
    for name in sorted(vos.__all__, key=str.lower):
        thing = getattr(vos, name)
        parts += [f"## {name}", f"`{signature(f'vos.{name}', thing)}`", inspect.getdoc(thing) or ""]
        if inspect.isclass(thing):
            parts.append("\n".join(members(thing)))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
