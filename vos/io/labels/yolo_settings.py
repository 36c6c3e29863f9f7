"""The files that describe a YOLO data set: its class names, and what its lines hold."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vos.core.errors import VosError
from vos.io.labels.shapes import whole
from vos.io.labels.text import parsing, read_text

_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")


class Settings(NamedTuple):
    classes: dict[int, str]
    keypoint_numbers: int | None = None
    """How many follow each box. 0 says that the lines are no poses."""


def settings_for(labels: Path) -> Settings:
    """Each setting comes from the nearest file that has it."""
    found = list(_nearby(labels))
    return Settings(
        next((each.classes for each in found if each.classes), {}),
        next((each.keypoint_numbers for each in found if each.keypoint_numbers is not None), None),
    )


def _nearby(labels: Path) -> Iterator[Settings]:
    """Labels lie up to two folders below their settings, as in `labels/train`."""
    for folder in labels.absolute().parents[:3]:
        if files := [file for name in _FILES if (file := folder / name).is_file()]:
            yield from (_parse(file, read_text(file)) for file in files)
            if any(file.suffix.startswith(".y") for file in files):
                return


@lru_cache(maxsize=8)
def _parse(file: Path, text: str) -> Settings:
    if file.suffix in (".txt", ".names"):
        return Settings(dict(enumerate(line.strip() for line in text.splitlines() if line.strip())))
    import yaml

    try:
        with parsing(file, "YOLO settings"):
            fields = {str(key).lower(): value for key, value in (yaml.safe_load(text) or {}).items()}
            names = fields.get("names") or []
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            classes = {whole(key): name for key, name in pairs if isinstance(name, str)}
            if shape := fields.get("kpt_shape"):
                return Settings(classes, whole(shape[0]) * whole(shape[1]))
            return Settings(classes, 0 if fields.get("task") in ("segment", "obb") else None)
    except yaml.YAMLError as error:
        problem = f"is not valid YAML ({' '.join(str(error).split())[:200]})"
        raise VosError(problem, "Mend it, or remove it and list the names in classes.txt.", path=file) from error
