"""Run folders: what they hold, who may write to one, and when a command resumes, skips or refuses."""

import json
import platform
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vos.core.errors import VosError
from vos.core.settings.training import TrainingSettings
from vos.io.atomic import clear_partials, write_text
from vos.io.labels.names import listed
from vos.io.lock import exclusive
from vos.io.output import RUN_MARKER
from vos.nn.weights import DESCRIPTION, WEIGHTS
from vos.training.task import Summary

FORMAT = 1
RECORD, SUMMARY, CHECKPOINT = "run.json", "summary.json", "checkpoint.safetensors"
METRICS, CURVES, SAMPLES = "metrics.csv", "curves.png", "samples.jpg"
PRODUCTS = (SUMMARY, CHECKPOINT, DESCRIPTION, WEIGHTS, METRICS, CURVES, SAMPLES)
# A run may go on with other values of these.
CIRCUMSTANCES = {"device", "precision", "checkpoint_seconds"}
LIBRARIES = ("citrus-vos", "torch", "timm", "accelerate", "numpy")


class RunFolder:
    """One command's claim on a folder. Nothing in it changes before `begin`."""

    def __init__(self, path: Path, settings: TrainingSettings, inputs: Mapping[str, Any], *, overwrite: bool) -> None:
        self.path = path
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "settings": settings.model_dump(mode="json"),
            "inputs": json.loads(json.dumps(inputs, default=str)),
        }
        self.defaults = settings.model_construct().model_dump(mode="json")
        self.overwrite = overwrite
        self.resumes = False

    def locked(self) -> AbstractContextManager[None]:
        return exclusive(self.path / ".lock", self.path)

    def inspect(self) -> Summary | None:
        """Apply the rerun rules. Returns the summary if the work is already done."""
        if not (self.path / RECORD).exists():
            if taken := [name for name in PRODUCTS if (self.path / name).exists()]:
                raise VosError(f"is no run, yet holds a {taken[0]}", "Choose another --out.", path=self.path)
            return None
        stored = _read(self.path / RECORD)
        changed = self._differences(stored)
        if changed and not self.overwrite:
            # Another release may have other settings too, but takes the same kinds of input.
            if all(stored.get(part, {}).keys() - self.record[part].keys() for part in ("settings", "inputs")):
                remedy = "Give each of pretrain, train and fuse an --out of its own."
                raise VosError("holds the run of another command", remedy, path=self.path)
            remedy = "Choose another --out, or add --overwrite to replace it."
            raise VosError(f"holds a run with different {listed(changed, 4)}", remedy, path=self.path)
        finished = all((self.path / name).exists() for name in (SUMMARY, DESCRIPTION, WEIGHTS))
        if finished and not self.overwrite:
            (self.path / CHECKPOINT).unlink(missing_ok=True)
            return read_summary(self.path)
        self.resumes = not changed and not finished and (self.path / CHECKPOINT).exists()
        return None

    def begin(self, **circumstances: Any) -> None:
        marker = self.path / RUN_MARKER
        clear_partials([marker, *(self.path / name for name in (RECORD, *PRODUCTS))])
        if not self.resumes:
            for name in PRODUCTS:
                (self.path / name).unlink(missing_ok=True)
        # Marks the folder as results, so that a run kept among its data is never read as pictures or labels.
        _write(marker, {"format": FORMAT, "command": "training"})
        versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
        _write(self.path / RECORD, self.record | circumstances | {"versions": versions})

    def finish(self, summary: Summary) -> None:
        values = {name: value for name, value in asdict(summary).items() if name not in ("folder", "skipped")}
        _write(self.path / SUMMARY, {"format": FORMAT} | values)
        (self.path / CHECKPOINT).unlink(missing_ok=True)

    def _differences(self, stored: dict[str, Any]) -> list[str]:
        """The inputs and settings that differ. A setting that an older release lacked is taken at its default."""
        old, new = (record.get("inputs", {}) | record.get("settings", {}) for record in (stored, self.record))
        old = self.defaults | old
        return [name for name in new | old if name not in CIRCUMSTANCES and old.get(name) != new.get(name)]


def read_summary(folder: Path) -> Summary:
    values = _read(folder / SUMMARY)
    del values["format"]
    return Summary(folder=folder, skipped=True, **values)


def _write(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(values, indent=2) + "\n")


def _read(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = json.loads(path.read_bytes())
        found = values["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VosError("is damaged, or was not written by citrus-vos", "Choose another --out.", path=path) from error
    if found != FORMAT:
        raise VosError(f"has run format {found}", "Upgrade citrus-vos, or choose another --out.", path=path)
    return values
