"""MOTChallenge text, of boxes or of masks. Frames and pixels count from 1."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from urllib.parse import quote

from vos.core.errors import VosError
from vos.core.types import Progress
from vos.eval.outputs import Results
from vos.io.labels.mot import IGNORED_ID
from vos.pipeline.export.frames import Files, encode_objects, read_frames

_MOTS_CLASS = 2
"""The only one that TrackEval's MOTSChallenge reader scores."""
_IDS_A_CLASS = 1000


def mot_files(sequences: Sequence[Results], masks: bool, progress: Progress) -> Files:
    """`<sequence>.txt` holds all objects. TrackEval takes one class at a time, so each also has a folder of its own."""
    for sequence in sequences:
        sequence.require_tracks("Export it as COCO or YOLO, or track the objects with `vos run`.")
        if masks and not sequence.has_masks:
            raise VosError(f"'{sequence.name}' has no masks", "Use --format mot.", path=sequence.root)
    folders = {_folder_name(name): name for sequence in sequences for name in sequence.classes if name}
    for folder, kind in {"": None, **folders}.items():
        for sequence in sequences:
            lines = _mask_lines(sequence, kind, progress) if masks else _box_lines(sequence, kind)
            yield f"{folder}{sequence.name}.txt", lines


def _folder_name(kind: str) -> str:
    return re.sub(r"[^\w -]", lambda match: quote(match[0], safe="").replace(".", "%2E"), kind) + "/"


def _box_lines(results: Results, kind: str | None) -> Iterator[str]:
    for at, objects in results.objects.items():
        for number, (left, top, right, bottom), name, score in objects.rows():
            if kind in (None, name):
                box = ",".join(f"{value:.10g}" for value in (left + 1, top + 1, right - left, bottom - top))
                yield f"{at + 1},{number},{box},{score:g},-1,-1,-1\n"


def _mask_lines(results: Results, kind: str | None, progress: Progress) -> Iterator[str]:
    ids = _MotsIds(results.track_ids())
    for at, (height, width), objects, mask in read_frames(results, progress, boxes=False):
        runs = {} if mask is None else encode_objects(mask)
        for number, _, name, _ in objects.rows():
            if kind in (None, name):
                yield f"{at + 1} {ids[number]} {_MOTS_CLASS} {height} {width} {runs[number]['counts']}\n"


class _MotsIds(dict[int, int]):
    """A MOTS id is 1000 times the class plus the object's own, so ids above 999 take the lowest that are free."""

    def __init__(self, ids: set[int]) -> None:
        base = _MOTS_CLASS * _IDS_A_CLASS
        super().__init__({number: base + number for number in ids if number < _IDS_A_CLASS})
        taken = {*self.values(), IGNORED_ID}
        self._free = (number for number in count(base + 1) if number not in taken)
        self.update(zip(sorted(ids.difference(self)), self._free, strict=False))

    def __missing__(self, number: int) -> int:
        """Number an id that is in a mask but not in the table."""
        return self.setdefault(number, next(self._free))
