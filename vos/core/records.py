"""Rerun checks, for results and training runs. A recipe is the settings and input digests that produced a folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vos.core.errors import VosError

FORMAT = 1


def changes(old: Mapping[str, Any], new: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[str]:
    """The keys in which two recipes differ. One that an older release lacked is taken at its default."""
    return [key for key in {**new, **old} if old.get(key, defaults.get(key)) != new.get(key)]


def require_overwrite(folder: Path, changed: list[str], overwrite: bool) -> None:
    """Refuse to replace the results of a different run unless that was asked for."""
    if changed and not overwrite:
        which = "command" if "command" in changed else ", ".join(changed[:6])
        remedy = "Add --overwrite to replace them, or give another --out."
        raise VosError(f"holds the results of a different run (changed: {which})", remedy, path=folder)


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        if (values := dict(json.loads(path.read_bytes()))).pop("format") != FORMAT:
            raise VosError("was written by a newer release", "Upgrade citrus-vos.", path=path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VosError("is damaged, or was not written by vos", "Give another --out.", path=path) from error
    return values
