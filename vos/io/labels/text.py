"""Label and split files as text, and the limits on them."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from vos.core.errors import VosError
from vos.io.masks import MAX_ID

MAX_FILE_BYTES = 500_000_000
MAX_OBJECTS = MAX_ID
MAX_COORDINATE = 1_000_000
_FENCE = re.compile(r"```+[\w ]*$", re.MULTILINE)  # Text copied from a chat or a README comes between these.
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, SyntaxError


def read_text(path: Path) -> str:
    try:
        if (length := path.stat().st_size) > MAX_FILE_BYTES:
            problem = f"is {length / 1e6:,.0f} MB, and the limit for a label file is {MAX_FILE_BYTES / 1e6:,.0f} MB"
            raise VosError(problem, "Export the labels as several files in one folder.", path=path)
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:  # UTF-16 without a byte-order mark is valid UTF-8.
            raise UnicodeError
    except OSError as error:
        raise VosError(f"cannot be read ({error.strerror})", "Check the path.", path=path) from error
    except UnicodeError as error:
        raise VosError("is not UTF-8 text", "Save it again with the UTF-8 encoding.", path=path) from error
    return _FENCE.sub("", text)


@contextmanager
def parsing(path: Path, format: str, place: str = "", also: type[Exception] = csv.Error) -> Iterator[None]:
    """Turn what goes wrong in taking a file apart into one message. `place` is where in the file."""
    try:
        yield
    except (*_MALFORMED, also) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        problem = f"is not valid {format} ({place}{': ' if place else ''}{' '.join(cause.split())[:200]})"
        raise VosError(problem, "Mend it, or export it again from the labelling tool.", path=path) from error


def parse_xml(text: str) -> Element:
    """Tags and attribute names come out in lower case, without a namespace. Entities are refused."""
    root = fromstring(text.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {name.lower(): value.strip() for name, value in element.attrib.items()}
    return root


def parse_json(text: str) -> Any:
    """Keys come out in lower case, but for file names."""
    return json.loads(text, object_pairs_hook=_fields)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key if "." in key else key.strip().lower(): value for key, value in pairs}
    if len(fields) < len(pairs):
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if seen.setdefault(key.strip().lower(), value) != value:
                raise ValueError(f"{key!r} is given twice, with different values")
    return fields
