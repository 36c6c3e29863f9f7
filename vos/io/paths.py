"""File suffixes, and checks on a path before it is opened."""

import os
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg

_VIDEOS = "mp4 m4v mov mkv webm avi mts m2ts ts mpg mpeg wmv 3gp flv mxf ogv dv h264 264 h265 265 hevc mjpeg mjpg"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _VIDEOS.split())
OVERLAY, PHOTO_OVERLAY, TABLE = ".overlay.mp4", ".overlay.jpg", ".objects.csv"
"""The endings of our own result files, which folder listings skip."""
_ARCHIVE = "is an archive", "Unpack it, and give the folder."
_WORKBOOK = "is a spreadsheet", "Save it as CSV in UTF-8."
_UNSUPPORTED = {
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), _ARCHIVE),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), _WORKBOOK),
}


def absolute(path: PathArg) -> Path:
    """An absolute path without `..`. Unlike `resolve`, it keeps a symbolic link's own name."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def require_input(path: Path) -> None:
    """Refuse what is absent, or must be converted first."""
    if not path.exists():
        raise VosError("does not exist", "Check the path.", path=path)
    if (why := _UNSUPPORTED.get(path.suffix.lower())) and path.is_file():
        raise VosError(*why, path=path)
