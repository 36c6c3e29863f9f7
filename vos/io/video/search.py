"""Finding videos on disk, without opening them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.images import IMAGE_SUFFIXES, list_files
from vos.io.labels.names import video_name as video_name
from vos.io.labels.text import read_text
from vos.io.labels.tree import scan
from vos.io.paths import require_input


def stated_fps(frames: Path) -> float | None:
    """The rate of a folder of frames, if MOTChallenge's seqinfo.ini beside it gives one."""
    home = frames.absolute().parent
    if not (info := next(home.glob("[sS][eE][qQ][iI][nN][fF][oO].[iI][nN][iI]"), None)):
        return None
    if not (line := re.search(r"(?im)^\s*frame_?rate\s*[=:]([^#;\n]*)", read_text(info))):
        return None
    value = line[1].strip(" \t\"'")
    if rate := re.fullmatch(r"(?i)(\d+(?:[.,]\d*)?)(?:/([1-9]\d*))?\s*(fps)?", value or "0"):
        return float(rate[1].replace(",", ".")) / int(rate[2] or 1) or None
    raise VosError(f"has '{value}' for its frameRate", "Write a number, such as 30 or 29.97.", path=info)


def is_frame_folder(folder: Path) -> bool:
    """Whether its pictures are a video's frames. Not if it also holds videos, or is one picture above other folders."""
    pictures = list_files(folder, IMAGE_SUFFIXES)
    if not pictures or (tree := scan(folder)).videos:
        return False
    return len(pictures) > 1 or not tree.pictures.keys() - {folder}


def find_videos(paths: PathArg | Iterable[PathArg]) -> list[Path]:
    """The video files and frame folders at or under `paths`, each once. Masks and our own results are left out."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        require_input(path)
        own = [path] if not path.is_dir() or is_frame_folder(path) else []
        found += own + (scan(path).sequences() if path.is_dir() else [])
    return list({path.resolve(): path for path in found}.values())
