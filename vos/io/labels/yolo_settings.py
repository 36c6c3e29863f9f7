"""The files that describe a YOLO data set: its class names, and what its lines hold."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vos.core.errors import VosError
from vos.io.labels.names import fold
from vos.io.labels.shapes import whole
from vos.io.labels.text import parsing, read_text

_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")


class Settings(NamedTuple):
    classes: dict[int, str]
    keypoint_numbers: int | None = None
    """How many follow each box. 0 says that the lines are no poses."""


def settings_for(folder: Path) -> Settings:
    """The settings of a folder's labels. Each comes from the nearest file that has it."""
    found = list(_nearby(folder.absolute()))
    return Settings(
        next((each.classes for each in found if each.classes), {}),
        next((each.keypoint_numbers for each in found if each.keypoint_numbers is not None), None),
    )


def _nearby(labels: Path) -> Iterator[Settings]:
    """Labels lie up to two folders below their settings, as in `labels/train`."""
    for folder in [labels, *labels.parents[:2]]:
        with suppress(PermissionError):  # A folder above the labels may be closed to us.
            present = {file.name.lower(): file for file in sorted(folder.iterdir())}
            files = [present[name] for name in _FILES if name in present]
            yield from map(_read, files)
            if any(map(_is_yaml, files)):
                return


def _is_yaml(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def _read(file: Path) -> Settings:
    text = read_text(file)
    if not _is_yaml(file):
        return Settings(dict(enumerate(line.strip() for line in text.splitlines() if line.strip())))
    import yaml

    try:
        with parsing(file, "YOLO settings"):
            fields = {str(key).lower(): value for key, value in (yaml.safe_load(text) or {}).items()}
            names = fields.get("names") or []
            names = names.split(",") if isinstance(names, str) else names  # typed without brackets
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            classes = {whole(key): name.strip() for key, name in pairs if isinstance(name, str)}
            if shape := fields.get("kpt_shape"):
                return Settings(classes, whole(shape[0]) * whole(shape[1]))
            return Settings(classes, 0 if fold(str(fields.get("task"))) in ("segment", "obb") else None)
    except yaml.YAMLError as error:
        problem = f"is not valid YAML ({' '.join(str(error).split())[:200]})"
        raise VosError(problem, "Mend it, or remove it and list the names in classes.txt.", path=file) from error
