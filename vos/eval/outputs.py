"""Finds each sequence's results on disk: a folder of masks, an objects table, or MOT text."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.eval.objects import ANY_SIZE, FrameObjects, read_mot, read_objects_table
from vos.io.images import list_entries, list_files
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import fold, listed, video_name
from vos.io.labels.text import read_text
from vos.io.masks import read_mask
from vos.io.output import RUN_MARKER, SequenceOutput, recipe_of
from vos.io.paths import TABLE, require_input

_RERUN = "Run the command that wrote it again, to go on."


@dataclass(frozen=True)
class Results:
    """One sequence's results. Nothing is read until it is used."""

    root: Path
    name: str
    has_masks: bool = False
    text: Path | None = None
    """The MOT or MOTS file, if that is what they are."""

    @property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def table(self) -> Path:
        return self.root / f"{self.name}{TABLE}"

    @cached_property
    def record(self) -> dict[str, Any]:
        """The record of the command that wrote them. Its fields are empty for another tool's results."""
        return SequenceOutput(self.root, self.name).read_record()

    @property
    def is_tracked(self) -> bool:
        """Whether an id is the same object on every frame."""
        return bool(self.text) or self.record["recipe"].get("command") != "segment"

    @property
    def chosen_frames(self) -> range | None:
        """The positions that `--start`, `--end` and `--every` chose. None for a whole video."""
        chosen = None if self.text else self.record["recipe"].get("frames")
        return range(*chosen) if isinstance(chosen, list) else None

    @property
    def written_masks(self) -> set[str]:
        """The names of the frames whose masks the record lists."""
        return {Path(file).stem for file in self.record["files"] if file.endswith(".png")}

    @property
    def only_boxes(self) -> bool:
        if self.text:
            return any(labels.format == "MOT" for labels in self.labels.values())
        return not self.has_masks

    def require_finished(self) -> None:
        if not self.text and self.record["recipe"] and not self.record["finished"]:
            raise VosError("is not finished", _RERUN, path=self.folder)

    def require_tracks(self, remedy: str) -> None:
        if not self.is_tracked:
            raise VosError(f"'{self.name}' was segmented frame by frame, so it has no tracks", remedy, path=self.root)

    @cached_property
    def mask_files(self) -> dict[int, Path]:
        """By position in the video. Names that are numbers count from 1, unless there is a frame 0."""
        files = list_files(self.folder, {".png"}) if self.has_masks else []
        if written := self.written_masks:
            files = [file for file in files if file.stem in written]
            if missing := written - {file.stem for file in files}:
                raise VosError(f"lacks the masks {listed(sorted(missing))}", _RERUN, path=self.folder)
        if (written and self.table.exists()) or not all(file.stem.isdecimal() for file in files):
            return dict(zip(self.chosen_frames or range(len(files)), files, strict=True))
        first = min([1, *(int(file.stem) for file in files)])
        return {int(file.stem) - first: file for file in files}

    @cached_property
    def labels(self) -> dict[int, DrawnLabels]:
        """What `text` holds, by frame position. A tracker that finds nothing leaves an empty file."""
        return read_mot(self.text) if self.text and read_text(self.text).strip() else {}

    @cached_property
    def objects(self) -> dict[int, FrameObjects]:
        """By rising frame position. A frame that is absent has none."""
        self.require_finished()
        if self.text:
            return {at: FrameObjects.of_labels(labels, ANY_SIZE) for at, labels in self.labels.items()}
        if self.table.exists():
            return read_objects_table(self.table)
        return {at: FrameObjects.of_mask(file.stem, read_mask(file)) for at, file in self.mask_files.items()}

    @cached_property
    def classes(self) -> list[str]:
        """The class names in use, sorted. The empty name is that of objects without one."""
        if not (self.text or self.table.exists()):
            return [""]
        return sorted({name for frame in self.objects.values() for name in frame.classes})

    def objects_of(self, classes: Collection[str] | None) -> dict[int, FrameObjects]:
        return {at: each.of_classes(classes) for at, each in self.objects.items()}

    def track_ids(self, classes: Collection[str] | None = None) -> set[int]:
        return {number for frame in self.objects_of(classes).values() for number in frame.ids.tolist()}


def find_results(path: Path) -> list[Results]:
    """The masks and tables in an output folder, or those of one sequence's folder or table in it."""
    root, name = path.absolute().parent, video_name(path)
    if path.name.endswith(TABLE) and path.is_file():
        name = path.name.removesuffix(TABLE)
        return [Results(root, name, _holds_masks(root / name))]
    if not path.is_dir() and (root / f"{path.name}{TABLE}").is_file():  # A run without masks has no folder.
        return [Results(root, path.name)]
    require_input(path)
    if path.is_file():
        return [Results(root, name, text=path)]
    # A picture beside the sequences' folders is a plot or a first mask, and not the results.
    masked = [folder.name for folder in list_entries(path) if _holds_masks(folder)]
    tables = {table.name.removesuffix(TABLE) for table in path.glob(f"[!.]*{TABLE}")}
    found = [Results(path, name, name in masked) for name in [*masked, *sorted(tables.difference(masked))]]
    if not found and _holds_masks(path):
        return [Results(path.resolve().parent, path.resolve().name, has_masks=True)]
    return found


def _holds_masks(folder: Path) -> bool:
    has_png = folder.is_dir() and any(folder.glob("[!.]*.[pP][nN][gG]"))
    return has_png and not (folder / RUN_MARKER).exists() and recipe_of(folder).get("command") != "frames"


def results_by_name(path: Path, names: Collection[str]) -> dict[str, Results]:
    """The results of those of `names` that have any, MOT text included. A lone sequence's own may have any name."""
    found = find_results(path)
    if len(names) == 1 and len(found) == 1 and found[0].root != path:
        return dict.fromkeys(names, found[0])
    found = [*text_results(path), *found]
    known = {fold(each.name): each for each in found} | {each.name: each for each in found}
    return {name: each for name in names if (each := known.get(name) or known.get(fold(name)))}


def text_results(path: Path) -> list[Results]:
    """Every `NAME.txt` in a folder, whether or not it turns out to be MOT text."""
    return [Results(path, file.stem, text=file) for file in list_files(path, {".txt"})] if path.is_dir() else []


def missing_results_error(missing: Iterable[str], path: Path | None, *, any_found: bool) -> VosError:
    """The error for results that lack some sequences or frames."""
    remedy = "Every scored frame needs its result: finish the run, or choose another --split."
    if path and not any_found and (others := [each.name for each in [*find_results(path), *text_results(path)]]):
        remedy = f"They hold only {listed(others)}. Give the results for these sequences, or another --split."
    return VosError(f"the results lack {'; '.join(missing)}", remedy, path=path)
