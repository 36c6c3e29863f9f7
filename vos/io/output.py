"""One sequence's files in an output folder, and the rules for running a command on it again."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

from vos.core.errors import VosError
from vos.core.ledger import Ledger
from vos.core.records import FORMAT, changes, read_versioned, require_overwrite
from vos.core.types import PathArg
from vos.io.atomic import clear_partials, write_text
from vos.io.images import IMAGE_SUFFIXES
from vos.io.lock import exclusive
from vos.io.paths import OVERLAY, TABLE

STATE = ".vos"
RUN_MARKER = Path(STATE, ".run", "record.json")
"""In a training run's folder."""
_ELSEWHERE = "Give another --out."


class SequenceOutput:
    """The paths of `out/<name>/` and of the files beside it. Making one touches nothing."""

    def __init__(self, out: PathArg, name: str) -> None:
        if not _is_plain(name) or name.startswith("."):
            raise VosError(f"{name!r} cannot name a sequence", "Use a name with no slash and no leading dot.")
        self.root, self.name, self.folder = Path(out), name, Path(out, name)
        self.overlay, self.table = self.root / f"{name}{OVERLAY}", self.root / f"{name}{TABLE}"
        self.tracks = self.root / f"{name}.tracks.csv"
        self.record = self.root / STATE / name / "record.json"
        self.scratch = self.record.with_name("scratch")
        """A folder for checkpoints. It is kept for the same command, and emptied by `finish` or another command."""
        self.finished = False
        """Set by `claim`: this command has run to its end, and all its files are still there."""
        self.summary: dict[str, Any] = {}
        self._stored: dict[str, Any] = {}

    def frame(self, name: str, suffix: str = ".png") -> Path:
        return self.folder / f"{name}{suffix}"

    @contextmanager
    def claim(
        self,
        recipe: Mapping[str, object],
        files: Collection[Path],
        *,
        inputs: Iterable[Path] = (),
        overwrite: bool = False,
        defaults: Mapping[str, object] | None = None,
    ) -> Iterator[None]:
        """Lock the sequence, and make sure that each of `files` that exists was written by this same command.

        `recipe` holds, as JSON values, all that the results depend on. `inputs`, and results that the user has
        changed, are never removed or replaced. Unless `finished`, the block writes what is missing and calls `finish`.
        """
        with exclusive(self.record.with_name("lock"), self.folder):
            old, ledger, inputs = self.read_record(), self.ledger(), list(inputs)
            new = json.loads(json.dumps({"release": version("citrus-vos"), **recipe}))
            planned = {file.relative_to(self.root).as_posix() for file in files}
            if stray := next((name for name in planned | set(old["files"]) if not self._may_hold(name)), None):
                raise VosError(f"{stray!r} would lead outside the sequence's folder", _ELSEWHERE, path=self.root)
            ours = {name for name in old["files"] if (self.root / name).exists()}
            self._check_free([self.root / name for name in sorted(planned - ours)], inputs)
            if changed := changes(old["recipe"], new, defaults or {}):
                if ours and old["recipe"].get("command") == "frames" != new.get("command"):  # Labels may lie anywhere.
                    raise VosError("holds frames that were saved for labelling", _ELSEWHERE, path=self.folder)
                self._remove([self.root / name for name in sorted(ours)], inputs, ledger, changed, overwrite)
                ours = set()
            clear_partials([self.record, *(self.root / name for name in planned | set(old["files"]))])
            self.finished = old["finished"] and planned <= ours and not changed
            self.summary = old["summary"] if self.finished else {}
            self._stored = {"recipe": new, "files": sorted(planned | ours)}
            if self.finished:
                self._clear_scratch()
            else:
                self._save()
            with ledger.watching(files):
                yield

    def ledger(self) -> Ledger:
        """What vos wrote of this sequence."""
        ledger = Ledger(self.record.with_name("written"))
        if not ledger.path.exists():  # Release 0.1 had no ledger. An edited file has lost its note, or is newer.
            for file in filter(Path.is_file, (self.root / name for name in self.read_record()["files"])):
                is_older = file.stat().st_mtime <= self.record.stat().st_mtime
                if b"iTXtconfidence" in file.read_bytes() if file.suffix == ".png" else is_older:
                    ledger.add(file)
            ledger.path.touch()
        return ledger

    def finish(self, summary: Mapping[str, Any] | None = None) -> None:
        """Mark the sequence done. `summary` is kept for the reruns that skip it."""
        self.finished, self.summary = True, dict(summary or {})
        self._save()
        self._clear_scratch()

    def amend_summary(self, values: Mapping[str, Any]) -> None:
        """Change some of a finished sequence's summary. The caller holds its lock."""
        stored = self.read_record()
        self.finished, self.summary = stored.pop("finished"), stored.pop("summary") | dict(values)
        self._stored = stored
        self._save()

    def read_summary(self, command: str) -> dict[str, Any]:
        """What `command` left here when it finished, perhaps in another process. Empty if it has not."""
        stored = self.read_record()
        return stored["summary"] if stored["finished"] and stored["recipe"].get("command") == command else {}

    def _check_free(self, new: list[Path], inputs: list[Path]) -> None:
        # Masks among the frames would be read as frames from then on.
        stems, folder = {path.stem for path in new}, self.folder.resolve()
        twins = {path.parent for path in inputs if path.stem in stems and path.suffix.lower() in IMAGE_SUFFIXES}
        if any(parent.resolve() == folder for parent in twins):
            raise VosError("holds the input images, and the results would go there too", _ELSEWHERE, path=self.folder)
        if foreign := next(filter(Path.exists, new), None):
            raise VosError("exists, and vos did not write it", "Move it, or give another --out.", path=foreign)

    def _remove(self, old: list[Path], inputs: list[Path], ledger: Ledger, changed: list[str], overwrite: bool) -> None:
        removed = set(map(Path.resolve, old))
        if needed := next((path for path in inputs if path.resolve() in removed), None):
            remedy = "Move it out of the results, or give another --out."
            raise VosError("is both an input and a result that would be replaced", remedy, path=needed)
        if old:
            require_overwrite(self.folder, changed, overwrite)
        ledger.require_ours(old)
        self._clear_scratch()
        for file in old:
            file.unlink()
        ledger.clear()

    def _may_hold(self, name: str) -> bool:
        parts = PurePosixPath(name).parts
        inside = len(parts) == 2 and parts[0] == self.name
        return all(map(_is_plain, parts)) and (inside or (len(parts) == 1 and name.startswith(self.name)))

    def read_record(self) -> dict[str, Any]:
        """The `recipe`, `files`, `finished` and `summary` of the last command here. All are empty if there was none."""
        blank: dict[str, Any] = {"recipe": {}, "files": [], "finished": False, "summary": {}}
        try:
            stored = read_versioned(self.record) if self.record.exists() else blank
            return {key: type(empty)(stored[key]) for key, empty in blank.items()}
        except (ValueError, KeyError, TypeError) as error:
            raise VosError("is damaged", _ELSEWHERE, path=self.record) from error

    def _save(self) -> None:
        write_versioned(self.record, {"finished": self.finished, "summary": self.summary, **self._stored})

    def _clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)


def write_versioned(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **values}, indent=1) + "\n")


def recipe_of(folder: Path) -> dict[str, Any]:
    """The recipe of the command that wrote a sequence's folder. Empty if vos did not write it."""
    folder = folder.resolve()
    if not (folder.parent / STATE / folder.name).is_dir():
        return {}
    return dict(SequenceOutput(folder.parent, folder.name).read_record()["recipe"])


def _is_plain(name: str) -> bool:
    return name not in ("", ".", "..") and Path(name).name == name and not {"\\", "\0"} & set(name)
