"""Label and split files as text, and the limits on them."""

from pathlib import Path

from vos.core.errors import VosError

MAX_FILE_BYTES = 500_000_000
MAX_OBJECTS = 65_535
MAX_COORDINATE = 1_000_000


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
    return text
