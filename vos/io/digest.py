"""Digests of inputs by their contents, so that a moved file is the same input and an edited one is not."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import PathArg
from vos.io.images import list_entries

_MODEL_FILES = ("model.json", "config.json", "*.safetensors", "*.bin", "*.pth")


def digest_files(paths: Iterable[Path]) -> str:
    """One digest of the files' contents, in order."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise VosError(f"cannot be read ({error.strerror})", "Check the path.", path=path) from error
    return digest.hexdigest()


def digest_model(model: PathArg | None) -> str | None:
    """The digest of a model's weights and description. A hub name stands for itself."""
    if model is None:
        return None
    path = Path(model)
    if path.is_dir():
        return digest_files(file for file in list_entries(path) if any(map(file.match, _MODEL_FILES)))
    return digest_files([path]) if path.is_file() else str(model)
