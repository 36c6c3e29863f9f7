"""Finding videos on disk, without opening them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vos.core.types import PathArg
from vos.io.images import IMAGE_SUFFIXES, list_entries, list_files
from vos.io.labels.names import video_name as video_name
from vos.io.output import STATE
from vos.io.paths import VIDEO_SUFFIXES, require_input


def stated_fps(frames: Path) -> float | None:
    """The rate of a folder of frames, if MOTChallenge's seqinfo.ini beside it gives one."""
    info = frames.absolute().parent / "seqinfo.ini"
    rate = info.is_file() and re.search(rb"(?im)^\s*framerate\s*=\s*(\d+(\.\d+)?)", info.read_bytes())
    return float(rate[1]) or None if rate else None


def is_frame_folder(folder: Path) -> bool:
    return bool(list_files(folder, IMAGE_SUFFIXES)) and not list_files(folder, VIDEO_SUFFIXES)


def find_videos(paths: PathArg | Iterable[PathArg]) -> list[Path]:
    """The video files and frame folders at or under `paths`, each once.

    Pictures that lie beside video files, or under a data set's `Annotations`, are masks or covers and not frames.
    Our own results are left out too, unless their folder is itself one of `paths`.
    """
    seen: set[Path] = set()
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        require_input(path)
        found += _walk(path, seen)
    return found


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    if not path.is_dir():
        yield path
        return
    if is_frame_folder(path):
        yield path
    for entry in filter(_may_be_footage, list_entries(path)):
        yield from _walk(entry, seen)


def _may_be_footage(entry: Path) -> bool:
    if entry.is_dir():
        return not entry.name.lower().startswith("annotations") and not (entry / STATE).is_dir()
    return entry.suffix.lower() in VIDEO_SUFFIXES
