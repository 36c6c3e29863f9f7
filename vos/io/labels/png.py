"""Labels that are a mask file, and the tables that make its values classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vos.core.types import Mask, Points, Size
from vos.io.labels.base import ImageLabels, ObjectBoxes, inner_point
from vos.io.labels.names import fold
from vos.io.labels.text import read_text
from vos.io.masks import check_size, decode_mask
from vos.io.masks.files import mask_folder
from vos.io.masks.ids import Decoded
from vos.io.masks.semantic import MaskFolder, class_table, is_instance_folder
from vos.vision.blobs import split_blobs
from vos.vision.palette import colour_ids, pack


@dataclass(frozen=True, kw_only=True, eq=False)
class MaskLabels(ImageLabels):
    format: str = "PNG masks"
    reviewed: bool = True
    merged: bool = False
    """Whether all that is labelled is one object, as in DAVIS 2016."""
    table: Mapping[int, str] = field(default_factory=dict)
    """Class names by value. With them, the values are no objects."""
    colours: Mapping[int, str] = field(default_factory=dict)
    """The same for a colour file, by the colours' ids."""
    only: frozenset[str] | None = None
    """The folded names of the classes to keep."""
    folder: MaskFolder | None = None

    @property
    def path(self) -> Path:
        return self.source

    @property
    def has_ids(self) -> bool:
        return self.merged or not self.decode().binary

    @property
    def is_blank(self) -> bool:
        return not (self.reviewed or self.decode().ids.any())

    def decode(self, size: Size | None = None) -> Decoded:
        decoded = decode_mask(self.source)
        ids, void = (
            self.orientation.picture(decoded.ids),
            None if decoded.void is None else self.orientation.picture(decoded.void),
        )
        check_size(ids, size or (len(ids), ids.shape[1]), self.source)
        if self.only is not None:
            ids = ids * np.isin(ids, [value for value, name in self._names(decoded).items() if fold(name) in self.only])
        binary = not self.merged and (decoded.binary or bool(self.table))
        return replace(
            decoded, ids=np.minimum(ids, 1) if self.merged else ids, void=void, binary=binary, folder=self.folder
        )

    def mask(self, size: Size, *, instances: bool = False) -> Mask:
        return self.decode(size).instances() if instances else self.decode(size).ids

    def object_boxes(self, size: Size, *, instances: bool = False) -> ObjectBoxes:
        found = super().object_boxes(size, instances=instances)
        if not self.table:
            return found
        decoded = self.decode()
        values = split_blobs(decoded.ids)[1] if instances else found.ids
        return found._replace(classes=[self._names(decoded).get(value, str(value)) for value in values])

    def _names(self, decoded: Decoded) -> Mapping[int, str]:
        return self.table if decoded.numbered else self.colours or self.table

    def points(self, size: Size) -> Points:
        from scipy.ndimage import find_objects

        mask = self.mask(size, instances=True)
        found = [
            inner_point(mask[box] == object_id) + np.array([box[1].start, box[0].start])
            for object_id, box in enumerate(find_objects(mask), 1)
            if box is not None
        ]
        return np.array(found, np.float32).reshape(-1, 2)


def masks_of(files: Sequence[Path]) -> MaskLabels:
    """A template for the masks of one folder, with its table of classes if it has one."""
    file = class_table(folder := files[0].parent)
    is_listing = file is not None and file.name == "labelmap.txt"  # CVAT writes a mask for every picture.
    shared = MaskLabels(name="", source=folder, reviewed=not is_listing, folder=mask_folder(files))
    if file is None or is_instance_folder(folder):
        return shared
    rows = [
        re.split(r"\s*[,;:\t]\s*", line.strip()) for line in read_text(file).splitlines() if line.strip()[:1] not in "#"
    ]
    table = (
        {int(row[0]): row[-1] for row in rows if row[0].isdecimal()}
        if file.suffix == ".csv"
        else dict(enumerate(row[0] for row in rows))
    )
    painted = {
        int(pack(np.array(row[1:4], int))): row[0] for row in rows if row[3:] and all(map(str.isdecimal, row[1:4]))
    }
    colours = dict(zip(colour_ids(list(painted)), painted.values(), strict=True))
    return replace(shared, table=table, colours=colours, classes=tuple(table.values()))
