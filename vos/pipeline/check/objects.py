"""Checks labels against their pictures, and ids from frame to frame."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vos.core.errors import VosError
from vos.core.types import Size
from vos.io.images import image_size
from vos.io.labels.base import ImageLabels
from vos.io.labels.drawn import DrawnLabels
from vos.io.labels.names import listed
from vos.pipeline.check.report import CheckReport, counted

_KIND_NAMES = {"polygon": "outlines", "bitmap": "outlines", "box": "boxes", "line": "lines", "point": "points"}


class LabelChecker:
    """Tallies the labels of one split."""

    def __init__(self, report: CheckReport) -> None:
        self._report = report
        self._counts: list[int] = []
        self._formats: set[str] = set()
        self._kinds: Counter[str] = Counter()
        self._classes: Counter[str] = Counter()
        self._implied: list[str] = []

    def add(self, labels: ImageLabels, size: Size | None, *, is_video: bool) -> set[int] | None:
        """Return the ids, or None if the labels are faulty. Without a size, what needs none is checked."""
        self._formats.add(labels.format)
        with self._report.catching():
            if isinstance(labels, DrawnLabels):
                ids = self._drawn(labels, size or labels.size)
            else:
                size = size or labels.orientation.size(image_size(labels.source))
                found = labels.object_boxes(size, instances=bool(labels.classes) or not is_video)
                ids = set(found.ids)
                self._kinds["outlines"] += len(ids)
                self._classes.update(found.classes)
            self._counts.append(len(ids))
            return ids
        return None

    def _drawn(self, labels: DrawnLabels, size: Size | None) -> set[int]:
        self._implied += [labels.name] * labels.implied
        for shapes in labels.objects.values():
            self._kinds[_KIND_NAMES[shapes[0].kind]] += 1
            self._classes[shapes[0].label] += 1
            for shape in shapes:
                if shape.kind == "bitmap":  # Stored masks show their faults only when they are decoded.
                    labels.patches([shape], size or (1, 1))
        if size and (outside := labels.outside(size)):
            problem = f"'{labels.name}' is {size[1]}×{size[0]}, and outside it lie {counted(len(outside), 'object')}"
            remedy = "Check that these labels were made for this picture, at this size."
            self._report.add_fault(VosError(f"{problem} (id {listed(outside)})", remedy, path=labels.source))
        return set(labels.objects)

    def finish(self, where: str) -> str:
        """Add the warnings that concern the whole, and describe it."""
        counts, kinds = self._counts, +self._kinds
        if self._implied:
            self._warn(where, f"no labels were given for {listed(self._implied)}, taken to show no objects")
        if 2 * counts.count(0) > len(counts):
            self._warn(where, f"{counts.count(0):,} of {counted(len(counts), 'labelled picture')} show no objects")
        if len(kinds) > 1:
            self._warn(where, f"labels mix {_tally(kinds)}; training on masks and scoring need outlines throughout")
        parts = [f"{counted(len(counts), 'labelled picture')} ({', '.join(sorted(self._formats)) or 'none'})"]
        if any(counts):
            span = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
            parts.append(f"{_tally(kinds)}, {span} a picture")
        if any(self._classes):
            parts.append(f"classes: {_tally(self._classes)}")
        return "; ".join(parts)

    def _warn(self, where: str, problem: str) -> None:
        self._report.warnings.append(f"{where}: {problem}.")


def _tally(counts: Counter[str]) -> str:
    return listed(f"{name or 'unnamed'} ({count:,})" for name, count in counts.most_common())


def check_ids(report: CheckReport, source: Path, frames: Sequence[tuple[str, set[int]]]) -> None:
    """Warn of ids that vanish and return, or appear late. That may be occlusion or motion, or a wrong id."""
    last: dict[int, int] = {}
    late: dict[int, str] = {}
    gone: dict[int, str] = {}
    for position, (name, ids) in enumerate(frames):
        for object_id in sorted(ids):
            if object_id not in last and position:
                late[object_id] = f"{object_id} (at {name})"
            elif last.get(object_id, position) < position - 1:
                gone.setdefault(object_id, f"{object_id} (gone at {frames[last[object_id] + 1][0]}, back at {name})")
            last[object_id] = position
    if gone:
        report.warnings.append(f"{source}: ids come and go: {listed(gone.values(), 5)}. Check that each is one object.")
    if late:
        problem = f"ids appear after the first labelled frame: {listed(late.values(), 5)}"
        report.warnings.append(f"{source}: {problem}. The official protocol does not score them.")
