"""What file names say: which frame a picture is, and which photo it was cut from."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from vos.io.images import subfolders

PICTURE_FOLDERS = ("images", "jpegimages", "frames", "photos", "pictures", "imgs", "img")

# `mask_2` is more likely a second try than the mask of frame 2.
_MASK_WORD = re.compile(r"[-_.](masks?|labels?|gt|seg|instances?)$|^mask[-_](?!\d{1,2}$)", re.IGNORECASE)
_ROBOFLOW_SUFFIX = re.compile(r"_(jpe?g|png)\.rf\.\w+$", re.IGNORECASE)
_CROP_SUFFIX = re.compile(
    r"([-_](crop|tile|patch)[-_]?\d+([-_]\d+)*|[-_][ixr]\d+[-_]?[jyc]\d+|(?<=\d)[-_]\d{1,3})$", re.IGNORECASE
)
_VIDEO_FRAME = re.compile(r"(.*?)[-_]?(frame[-_]?\d+|(?<!\d)00?\d{4})", re.IGNORECASE)


def fold(name: str) -> str:
    """A name as it is compared: macOS stores accents apart from their letters, and Windows ignores case."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def video_name(path: Path) -> str:
    """The sequence's name: a file's stem, or a folder's name. MOTChallenge's `NAME/img1` is NAME."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its name)
    return path.stem if not path.is_dir() else path.parent.name if path.name == "img1" else path.name


def subfolder(folder: Path, name: str) -> Path:
    """`folder / name`, as it is spelled on disk."""
    if (folder / name).is_dir():
        return folder / name
    return next((path for path in subfolders(folder) if fold(path.name) == fold(name)), folder / name)


def without_mask_word(name: str) -> str:
    return _MASK_WORD.sub("", name)


def frame_number(name: str, video: str) -> int | None:
    """5 for `00005`, `frame_5` or `<video>_5`. Other names that end in a number, like `citrus-1`, are not frames."""
    bare = fold(_ROBOFLOW_SUFFIX.sub("", name))
    match = re.fullmatch(rf"(?:{re.escape(fold(video))}[-_ ]|(?:.*[-_ ])?frame[-_ ]?)?(\d{{1,18}})", bare)
    return int(match[1]) if match and bare != fold(video) else None


def source_of(name: str, folder: str) -> str:
    """The photo or video that a picture came from, as far as its name shows it."""
    name = _ROBOFLOW_SUFFIX.sub("", name)
    if frame := _VIDEO_FRAME.fullmatch(name):
        # Cameras number their photos like frames: DSC00123.
        return name if frame[1].isalpha() and frame[1].isupper() else frame[1] or folder
    return _CROP_SUFFIX.sub("", name) or name


def are_frames(names: Iterable[str]) -> bool:
    """Whether pictures are named as a video's frames are: `00005`, `frame_5`."""
    return all(source_of(name, "") == "" for name in names)


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
