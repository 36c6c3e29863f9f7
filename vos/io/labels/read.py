"""Reads a label file or a folder of them."""

from collections.abc import Collection
from pathlib import Path

from vos.core.types import PathArg
from vos.io.images import list_files
from vos.io.labels.base import ImageLabels
from vos.io.labels.png import MaskLabels


def read_labels(path: PathArg, *, classes: Collection[str] | None = None) -> list[ImageLabels]:
    path = Path(path)
    files = list_files(path, {".png"}) if path.is_dir() else [path]
    photos = {file.stem: file for file in list_files(path if path.is_dir() else path.parent, {".jpg"})}
    return [MaskLabels(name=file.stem, source=file, image=photos.get(file.stem)) for file in files]
