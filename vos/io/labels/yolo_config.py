"""The files that describe a YOLO data set: its class names, what its lines hold, and its splits."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vos.core.errors import VosError
from vos.io.images import list_files
from vos.io.labels.names import fold, listed
from vos.io.labels.shapes import parse_int
from vos.io.labels.text import parsing, read_text

_DESCRIBES = re.compile(rb"^\W*(names|kpt_shape|nc|train)\W*:", re.IGNORECASE | re.MULTILINE)


class YoloConfig(NamedTuple):
    classes: dict[int, str]
    keypoint_values: int | None = None
    """How many keypoint numbers follow each box: 0 for no poses, and None if the YAML file does not say."""


def find_config(labels: Path) -> YoloConfig:
    """Look for class lists and YAML files in the labels' folder and up to three above it. The nearest wins."""
    classes: dict[int, str] = {}
    for folder in [labels.absolute(), *labels.absolute().parents[:3]]:
        with suppress(PermissionError):  # A folder above the labels may be closed to us.
            for file in sorted(file for file in folder.iterdir() if file.name.lower() in ("classes.txt", "obj.names")):
                classes = classes or dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
            if fields := read_yaml(folder):
                with parsing(folder, "YOLO settings"):
                    names = fields.get("names") or []
                    names = names.split(",") if isinstance(names, str) else names  # typed without brackets
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    classes = classes or {parse_int(key): name.strip() for key, name in pairs if isinstance(name, str)}
                    if shape := fields.get("kpt_shape"):
                        return YoloConfig(classes, parse_int(shape[0]) * parse_int(shape[1]))
                    return YoloConfig(classes, 0 if fold(str(fields.get("task"))) in ("segment", "obb") else None)
    return YoloConfig(classes)


def read_yaml(folder: Path) -> dict[str, Any]:
    """A data set's description: `data.yaml`, or else any YAML file that lists classes or splits."""
    files = list_files(folder, {".yaml", ".yml"})
    usual = [file for file in files if fold(file.stem) in ("data", "dataset")][:1]
    fields: dict[str, Any] = {}
    for file in (files := usual or [file for file in files if _DESCRIBES.search(file.read_bytes())]):
        import yaml

        with parsing(file, "YAML", also=yaml.YAMLError):
            own = {str(key).lower(): value for key, value in (yaml.safe_load(read_text(file)) or {}).items()}
        if any(fields.get(key, own[key]) != own[key] for key in own.keys() & {"names", "train", "val", "test"}):
            problem = f"has YAML files that disagree on its classes or splits: {listed(each.name for each in files)}"
            raise VosError(problem, "Name the one that you mean data.yaml.", path=folder)
        fields |= own
    return fields
