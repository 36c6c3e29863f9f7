"""What a folder holds: videos, the results of each, and frame models. Nothing in it leads outside the folder."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.io.digest import digest_files
from vos.io.images import IMAGE_SUFFIXES, list_entries, list_files
from vos.io.labels.names import fold
from vos.io.output import STATE, SequenceOutput
from vos.io.paths import VIDEO_SUFFIXES, require_input
from vos.io.video import find_videos, video_name

LABELS, FOLLOWED, COUNTED, MODELS = "labels", "followed", "counted", "models"
_OUTSIDE = "is a link that leads out of the folder", "Copy it into the folder."
_WITH_MASKS = {"propagate", "run", "segment"}


@dataclass(frozen=True)
class Result:
    """One command's output for one video."""

    key: str
    output: SequenceOutput
    record: dict[str, Any]

    @property
    def command(self) -> str:
        return str(self.record["recipe"].get("command"))


@dataclass(frozen=True)
class Footage:
    """A video file or a folder of frames."""

    key: str
    path: Path
    home: Path
    """The folder that holds its `labels`, `followed` and `counted`."""
    fault: VosError | None = None
    results: list[Result] = field(default_factory=list)

    @property
    def name(self) -> str:
        return video_name(self.path)

    @property
    def labels(self) -> Path:
        return self.home / LABELS / self.name

    @property
    def followed(self) -> SequenceOutput:
        return SequenceOutput(self.home / FOLLOWED, self.name)


class Catalog:
    """A folder as it was when it was scanned. Things are named by keys, so that callers never handle a path."""

    def __init__(self, root: Path) -> None:
        require_input(root)
        if not root.is_dir():
            raise VosError("is not a folder", "Give the folder that holds your videos.", path=root)
        self.root = root.resolve()
        self.footage: dict[str, Footage] = {}
        self.models: dict[str, Path] = {}

    def scanned(self) -> "Catalog":
        """A new catalog of the same folder, filled. This one stays as it is, for the threads that are using it."""
        catalog = Catalog(self.root)
        catalog._fill()
        return catalog

    def _fill(self) -> None:
        videos, outputs = self._walk()
        owners: dict[tuple[Path, str], Path] = {}
        for path in videos:
            link = next((part for part in [*reversed(path.parents), path] if self._leads_out(part)), None)
            if link is not None:
                self._add(link, VosError(*_OUTSIDE, path=link))
            elif not (path.is_dir() and path.parent.name == LABELS):
                first = owners.setdefault((path.parent, fold(video_name(path))), path)
                problem = f"has the same name as {first.name}", "Rename one: results are named after videos."
                self._add(path, None if first == path else VosError(*problem, path=path))
        for output in outputs:
            self._attach(output)

    def key(self, path: Path) -> str:
        return hashlib.sha256(os.fsencode(path.relative_to(self.root))).hexdigest()[:12]

    def shown(self, path: Path) -> str:
        """A path as the user knows it."""
        return self.root.name if path == self.root else path.relative_to(self.root).as_posix()

    def inside(self, path: Path) -> Path:
        """Return `path`, or raise if a symbolic link takes it out of the folder."""
        if not path.resolve().is_relative_to(self.root):
            raise VosError(*_OUTSIDE, path=path)
        return path

    def all_inside(self, folder: Path) -> Path:
        """As `inside`, for a folder and everything under it."""
        pending, seen = [self.inside(folder).resolve()], set()
        while pending:
            seen.add(current := pending.pop())
            for entry in os.scandir(current) if current.is_dir() else ():
                if entry.is_symlink():
                    self.inside(Path(entry))
                if entry.is_dir() and (path := Path(entry).resolve()) not in seen:
                    pending.append(path)
        return folder

    def _leads_out(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and not path.resolve().is_relative_to(self.root)

    def _add(self, path: Path, fault: VosError | None) -> None:
        key = self.key(path)
        self.footage[key] = Footage(key, path, path if path == self.root else path.parent, fault)

    def _walk(self) -> tuple[list[Path], list[SequenceOutput]]:
        """Collect the frame models, and return the videos and every sequence's output."""
        videos, outputs, only_video_files, pending = [], [], True, [self.root]
        while pending:
            folder = pending.pop()
            if self._is_model(folder) and folder != self.root:
                self.models[self.key(folder)] = folder
                continue
            records = [] if self._leads_out(folder / STATE) else sorted(folder.glob(f"{STATE}/[!.]*/record.json"))
            found = [SequenceOutput(folder, path.parent.name) for path in records if not self._leads_out(path)]
            outputs += found
            with suppress(VosError):  # A folder that cannot be listed, such as lost+found.
                entries = [entry for entry in list_entries(folder) if entry not in {one.folder for one in found}]
                folders = [entry for entry in entries if entry.is_dir()]
                videos += [entry for entry in entries if entry.suffix.lower() in VIDEO_SUFFIXES and entry.is_file()]
                pending += [entry for entry in reversed(folders) if not entry.is_symlink()]
                has_pictures = any(entry.suffix.lower() in IMAGE_SUFFIXES for entry in entries)
                only_video_files &= not has_pictures and not any(map(Path.is_symlink, folders))
        # `find_videos` is needed only to tell frames from masks. It lists every result too: 0.4 s per 10 min of video.
        return videos if only_video_files and videos else find_videos(self.root), outputs

    def _is_model(self, folder: Path) -> bool:
        try:
            return bool(json.loads(self.inside(folder / "model.json").read_bytes())["kind"] == "segmenter")
        except (VosError, OSError, ValueError, KeyError, TypeError):
            return False

    def _attach(self, output: SequenceOutput) -> None:
        namesakes = [found for found in self.footage.values() if found.name == output.name and not found.fault]
        with suppress(VosError):  # A damaged record is reported by the job that meets it.
            result = Result(self.key(output.root), output, output.read_record())
            if namesakes and result.command in _WITH_MASKS:
                _owner(result, namesakes).results.append(result)


def _owner(result: Result, namesakes: list[Footage]) -> Footage:
    """Which of the videos with its name a result was made from.

    The page's own folders and a count's recorded path say so at once. Otherwise the videos' digests are compared,
    the nearest first; if none matches, it is the nearest.
    """
    root, source = result.output.root, result.record["summary"].get("source")
    for found in namesakes:
        if len(namesakes) == 1 or str(found.path) == source:
            return found
    near = {root, *root.parents}
    ranked = sorted(namesakes, key=lambda found: (-len(near.intersection(found.path.parents)), found.home not in near))
    if root in (ranked[0].home / FOLLOWED, ranked[0].home / COUNTED):
        return ranked[0]
    recipe = json.dumps(result.record["recipe"])
    return next((found for found in ranked if _digest(found.path, found.path.stat().st_mtime_ns) in recipe), ranked[0])


@lru_cache(1024)
def _digest(video: Path, modified: int) -> str:
    return digest_files(list_files(video, IMAGE_SUFFIXES) if video.is_dir() else [video])
