"""What can be said of a given path before it is opened."""

from pathlib import Path

from vos.core.errors import VosError

_VIDEOS = "mp4 m4v mov mkv webm avi mts m2ts ts mpg mpeg wmv 3gp flv mxf ogv dv h264 264 h265 265 hevc mjpeg mjpg"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _VIDEOS.split())
OVERLAY, PHOTO_OVERLAY, TABLE = ".overlay.mp4", ".overlay.jpg", ".objects.csv"
"""How the names of our own results end, where they could pass for footage or labels."""
_ARCHIVE = "is an archive", "Unpack it, and give the folder."
_WORKBOOK = "is a spreadsheet", "Save it as CSV in UTF-8."
_UNSUPPORTED = {
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), _ARCHIVE),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), _WORKBOOK),
}


def require_input(path: Path) -> None:
    """Refuse what is absent, or must be converted first."""
    if not path.exists():
        raise VosError("does not exist", "Check the path.", path=path)
    if (why := _UNSUPPORTED.get(path.suffix.lower())) and path.is_file():
        raise VosError(*why, path=path)
