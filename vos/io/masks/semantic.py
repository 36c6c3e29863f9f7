"""Tells semantic masks, whose values are classes, from instance masks, whose values are objects."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.vision.blobs import split_blobs

_CLASS_TABLES = ("_classes.csv", "class_names.txt", "labelmap.txt")
_MAX_CLASSES = 8
_MAX_SPAN = 2
"""How many fruit widths the pieces of one occluded fruit may span."""
_SAMPLES, _ENOUGH_VOTES = 12, 3


class _Blobs(NamedTuple):
    """A mask's connected components. One under a tenth of its value's largest is a fragment; the others are major."""

    values: int
    total: int = 0
    major: int = 0
    is_spread: bool = False
    """Whether one value's major blobs lie too far apart to be one fruit."""

    @classmethod
    def of(cls, mask: Mask) -> "_Blobs":
        from scipy.ndimage import find_objects  # slow to import, and scoring DAVIS never needs it

        if not 0 < (count := len(np.unique(mask[mask > 0]))) <= _MAX_CLASSES:
            return cls(count)
        blobs, listed = split_blobs(mask)
        values, areas = np.array(listed), np.bincount(blobs[blobs > 0])[1:]
        boxes = np.array([(y.start, x.start, y.stop, x.stop) for y, x in find_objects(blobs)])
        groups = [boxes[(values == value) & (10 * areas >= areas[values == value].max())] for value in set(listed)]
        widths = np.array([(group[:, 2:] - group[:, :2]).max() for group in groups])
        spans = np.array([(group[:, 2:].max(0) - group[:, :2].min(0)).max() for group in groups])
        is_spread = (spans > _MAX_SPAN * np.maximum(widths, np.median(widths))).any()
        return cls(count, len(values), sum(map(len, groups)), bool(is_spread))


class MaskFolder:
    """The mask files of one folder, which are all semantic or all instance masks. `read` gives a file's ids."""

    def __init__(self, files: Sequence[Path], read: Callable[[Path], Mask]) -> None:
        self._files, self._read, self._has_warned = files, read, False

    @cached_property
    def _samples(self) -> list[_Blobs]:
        samples = []
        for file in self._files[:: -(-len(self._files) // _SAMPLES)] if self._files[1:] else ():
            with suppress(VosError):  # A damaged file is reported when it is read.
                samples.append(_Blobs.of(self._read(file)))
        return samples

    def is_semantic(self, own: _Blobs) -> bool:
        """A vote among the masks in which a value has several major blobs: do those lie apart, or close together?"""
        if not is_instance_folder(folder := self._files[0].absolute().parent) and class_table(folder):
            return True
        if any(each.values > _MAX_CLASSES for each in self._samples):
            return False
        votes = [each.is_spread for each in [*self._samples, own] if each.major > each.values]
        if votes and 2 * sum(votes) >= len(votes):
            return True
        if own.major > own.values and len(votes) <= _ENOUGH_VOTES and not self._has_warned:
            self._has_warned = True
            logging.getLogger("vos").warning(
                "%r: blobs of one value lie close together, so they are read as one fruit behind a leaf. If the values "
                "are classes, list their names in class_names.txt beside the masks, one a line, background first.",
                str(self._files[0].parent if self._files[1:] else self._files[0]),
            )
        return False


def holds_classes(mask: Mask, folder: MaskFolder | None = None) -> bool:
    """Whether separate objects share a value. The mask's `folder` decides where it has few blobs."""
    blobs = _Blobs.of(mask)
    if blobs.total <= blobs.values:
        return False
    if blobs.values == 1 or blobs.major > 2 * blobs.values:
        return True
    return folder is not None and folder.is_semantic(blobs)


def class_table(folder: Path) -> Path | None:
    """Roboflow's, LabelMe's or CVAT's table of classes, in a folder of masks or above it."""
    return next(filter(Path.is_file, (home / name for home in (folder, folder.parent) for name in _CLASS_TABLES)), None)


def is_instance_folder(folder: Path) -> bool:
    """Such as `SegmentationObject`, to which the table of classes above it does not apply."""
    return any(word in folder.name.casefold() for word in ("object", "instance"))
