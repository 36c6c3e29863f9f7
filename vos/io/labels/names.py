"""What file names say: which picture they were before a tool renamed it, which frame it is, and where it came from."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from vos.io.images import IMAGE_SUFFIXES, subfolders
from vos.io.paths import VIDEO_SUFFIXES, absolute

PICTURE_FOLDERS = ("images", "jpegimages", "frames", "photos", "pictures", "imgs", "img", "img1")

_SUFFIX = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES)
# Label Studio's upload and cache prefixes (but not a date), Roboflow's hash, and a suffix left before the real one.
_ADDED = re.compile(rf"^(?!(19|20)\d{{6}})[\da-f]{{8}}(-|__)|_({_SUFFIX})\.rf\.\w+$|\.({_SUFFIX}|gt|det)$", re.I)
# `mask_2` is left whole: it is more likely a second version than the mask of frame 2.
_MASK_WORD = re.compile(r"[-_.](masks?|labels?|gt|seg|instances?)$|^mask[-_](?!\d{1,2}$)", re.IGNORECASE)
_CROP_SUFFIX = re.compile(
    r"([-_](crop|tile|patch)[-_]?\d+([-_]\d+)*|[-_][ixr]\d+[-_]?[jyc]\d+|(?<=\d)[-_]\d{1,3})$", re.IGNORECASE
)
# Roboflow numbers its samples of a video: `row7_mp4-0003`. Cameras number their photos like frames: DSC00123.
_VIDEO_FRAME = re.compile(rf"(?![A-Z]+_?\d+$)(?i:(.*?)[-_]?(frame[-_]?\d+|(?<!\d)00?\d{{4}}|_({_SUFFIX})-\d+))")


def fold(name: str) -> str:
    """Normalise Unicode and letter case for comparison: macOS decomposes accents, and Windows ignores case."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def spellings(name: str) -> list[str]:
    """The name, then each form with one more tool's prefix or suffix removed. Folded, with underscores for spaces."""
    return [fold(each).replace(" ", "_") for each in _earlier_names(name)]


def _earlier_names(name: str) -> list[str]:
    names = [name, unquote(name)] if "%" in name else [name]
    while (shorter := _ADDED.sub("", names[-1], count=1)) not in ("", names[-1]):
        names.append(shorter)
    return names


@lru_cache(maxsize=1024)
def original(name: str) -> str:
    """`tree_a` for `3fa91c0e-Tree%20A` and `tree_a_jpg.rf.0a1b`."""
    return spellings(name)[-1]


def video_name(path: Path) -> str:
    """The sequence's name: a file's stem, or a folder's name. MOTChallenge's `NAME/img1` is NAME."""
    path = absolute(path)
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
    name, video = original(name), original(video)
    match = re.fullmatch(rf"(?:{re.escape(video)}[-_]|(?:.*[-_])?frame[-_]?)?(\d{{1,18}})", name)
    return int(match[1]) if match and name != video else None


def is_frame_name(name: str) -> bool:
    """Whether a picture is named as a frame of some video is: `00005`, `frame_5`, `row7_00005`."""
    return _VIDEO_FRAME.fullmatch(_earlier_names(name)[-1]) is not None


def source_of(name: str, folder: str) -> str:
    """The photo or video that a picture came from, as far as its name shows it."""
    name = _earlier_names(name)[-1]
    frame = _VIDEO_FRAME.fullmatch(name)
    return frame[1] or folder if frame else _CROP_SUFFIX.sub("", name) or name


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
