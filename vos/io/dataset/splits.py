"""Split files: lists of the sequences or pictures that belong together."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vos.core.errors import VosError
from vos.io.labels.names import fold, listed
from vos.io.labels.read import OnFault
from vos.io.labels.text import read_text

# DAVIS 2016 lists frames: /JPEGImages/480p/bear/00000.jpg /Annotations/480p/bear/00000.png
_FRAME_LINE = re.compile(r"JPEGImages/(?:[^/]+/)??([^/]+)/[^/]+\.\w+(?:\s|$)", re.IGNORECASE)


def read_split(path: Path) -> list[str]:
    """The entries, once each. Callers only look them up among what is on disk, and never make a path of one."""
    entries = []
    for line in read_text(path).splitlines():
        entry = re.sub(r"(^|\s)#.*", "", line).replace("\\", "/").strip(" \t\xa0,;\"'")
        frame = _FRAME_LINE.search(entry)
        entries.append(frame[1] if frame else entry.rstrip("/"))
    if not any(entries):
        raise VosError("lists nothing", "Write one name a line.", path=path)
    return list(dict.fromkeys(filter(None, entries)))


def choose_listed(path: Path, names: Iterable[str], on_fault: OnFault) -> list[str]:
    """Those of `names` that the split file lists, in its order."""
    known = {name: name for name in names}
    known = {fold(name): name for name in known} | known
    chosen = {entry: next(filter(None, map(known.get, _spellings(entry))), None) for entry in read_split(path)}
    if missing := [f"'{entry}'" for entry, name in chosen.items() if name is None]:
        remedy = "Add them or take them off the list; start a title or comment with #."
        on_fault(VosError(f"lists what the data set does not hold: {listed(missing, 50)}", remedy, path=path))
    return list(dict.fromkeys(filter(None, chosen.values())))


def _spellings(entry: str) -> list[str]:
    """An entry may be a bare name, or the path of a picture or a video."""
    path = PurePosixPath(entry)
    stem = path.stem if re.fullmatch(r"\.[a-z]\w{1,3}", path.suffix.lower()) else None
    return [entry, fold(entry), *([fold(f"{path.parent.name}/{stem}"), fold(stem)] if stem else [])]
