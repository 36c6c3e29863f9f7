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
from vos.core.records import changes, read_versioned, require_overwrite
from vos.core.settings.training import TrainingSettings
from vos.io.atomic import clear_partials
from vos.io.lock import exclusive
from vos.io.output import RUN_MARKER, write_versioned
from vos.nn.weights import DESCRIPTION, WEIGHTS
from vos.training.task import Summary

RECORD, SUMMARY, CHECKPOINT = "run.json", "summary.json", "checkpoint.safetensors"
METRICS, CURVES, SAMPLES = "metrics.csv", "curves.png", "samples.jpg"
OUTPUTS = (SUMMARY, CHECKPOINT, DESCRIPTION, WEIGHTS, METRICS, CURVES, SAMPLES, "examples.json", "examples.jpg")
# Settings that may differ when a run resumes.
MAY_CHANGE = {"device", "precision", "checkpoint_seconds"}
LIBRARIES = ("citrus-vos", "torch", "timm", "accelerate", "numpy")


class RunFolder:
    """The output folder of one training command. An old run in it is removed only by `begin`."""

    def __init__(self, path: Path, settings: TrainingSettings, inputs: Mapping[str, Any], *, overwrite: bool) -> None:
        self.path = path
        self.record: dict[str, Any] = {
            "settings": settings.model_dump(mode="json"),
            "inputs": json.loads(json.dumps(inputs, default=str)),
        }
        self.defaults = settings.defaults()
        self.overwrite = overwrite
        self.resumes = False

    def locked(self) -> AbstractContextManager[None]:
        return exclusive(self.path / ".lock", self.path)

    def inspect(self) -> Summary | None:
        """Apply the rerun rules. Returns the summary if the work is already done."""
        if not (self.path / RECORD).exists():
            if taken := [name for name in OUTPUTS if (self.path / name).exists()]:
                raise VosError(f"is no run, yet holds a {taken[0]}", "Choose another --out.", path=self.path)
            return None
        stored = read_versioned(self.path / RECORD)
        changed = self._differences(stored)
        # Unknown settings alone may be another release's. With unknown inputs too, they are another command's.
        is_foreign = all(stored.get(part, {}).keys() - self.record[part].keys() for part in ("settings", "inputs"))
        if changed and is_foreign and not self.overwrite:
            remedy = "Give each of pretrain, train and fuse an --out of its own."
            raise VosError("holds the run of another command", remedy, path=self.path)
        require_overwrite(self.path, changed, self.overwrite)
        finished = all((self.path / name).exists() for name in (SUMMARY, DESCRIPTION, WEIGHTS))
        if finished and not self.overwrite:
            (self.path / CHECKPOINT).unlink(missing_ok=True)
            return read_summary(self.path)
        self.resumes = not changed and not finished and (self.path / CHECKPOINT).exists()
        return None

    def begin(self, **environment: Any) -> None:
        marker = self.path / RUN_MARKER
        clear_partials([marker, *(self.path / name for name in (RECORD, *OUTPUTS))])
        # Marks the folder as results, so that a run kept among its data is never read as pictures or labels.
        # It is written first, so that a full disk stops the command before an old run is removed.
        write_versioned(marker, {"command": "training"})
        if not self.resumes:
            for name in OUTPUTS:
                (self.path / name).unlink(missing_ok=True)
        versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
        write_versioned(self.path / RECORD, self.record | environment | {"versions": versions})

    def finish(self, summary: Summary) -> None:
        values = {name: value for name, value in asdict(summary).items() if name not in ("folder", "skipped")}
        write_versioned(self.path / SUMMARY, values)
        (self.path / CHECKPOINT).unlink(missing_ok=True)

    def _differences(self, stored: dict[str, Any]) -> list[str]:
        old, new = (record.get("inputs", {}) | record.get("settings", {}) for record in (stored, self.record))
        return [name for name in changes(old, new, self.defaults) if name not in MAY_CHANGE]


def read_summary(folder: Path) -> Summary:
    return Summary(folder=folder, skipped=True, **read_versioned(folder / SUMMARY))
