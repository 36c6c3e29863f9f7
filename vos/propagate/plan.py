"""What the user asks of one video: masks, removals and a direction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.job import Direction
from vos.core.types import Mask
from vos.io.masks import check_size
from vos.io.masks.ids import as_ids
from vos.io.video import Video


@dataclass(frozen=True)
class Plan:
    masks: Mapping[int, Mask] = field(default_factory=dict)
    """Starts and corrections by frame position. It may load them on demand. With none, every frame is stepped."""
    direction: Direction = "forward"
    remove: Mapping[int, Collection[int]] = field(default_factory=dict)
    """By frame position, the ids that are gone from that frame on, in the direction of travel."""
    unlinked: Collection[int] = ()
    """The frames whose masks have ids that mean nothing on other frames."""
    corrections: bool = True
    """If false, a later mask only adds the objects that are not yet known."""
    from_start: bool = False
    """Step the frames before the first mask too, for a tracker that finds objects by itself."""

    def check(self, video: Video) -> set[int]:
        """Find every fault before any work is done. Returns the ids that the linked masks use."""
        if self.direction not in get_args(Direction):
            raise VosError(
                f"there is no direction '{self.direction}'", f"Use one of: {', '.join(get_args(Direction))}."
            )
        for frame in [*self.masks, *self.remove]:
            if frame not in range(len(video)):
                remedy = f"Give a position from 0 to {len(video) - 1}."
                raise VosError(f"has no frame {frame!r}", remedy, path=video.path)
        ids: set[int] = set()
        for frame in self.masks:
            mask = as_ids(self.masks[frame])
            check_size(mask, video.size, video.path)
            if frame not in self.unlinked or len(self.masks) == 1:
                ids.update(ids_in(mask))
        unknown = {removed for group in self.remove.values() for removed in group} - ids
        if unknown and self.masks and (len(self.masks) == 1 or not self.unlinked):
            remedy = "Give an id from the masks; the objects table lists them."
            raise VosError(f"has no object {min(unknown)} to remove", remedy, path=video.path)
        return ids


def ids_in(mask: Mask) -> list[int]:
    return np.unique(mask[mask > 0]).tolist()


def lay_over(given: Mask, found: Mask, *, kept: Collection[int]) -> Mask:
    """The `given` objects in front of those in `found` that are `kept`."""
    return as_ids(np.where(given > 0, given, found * np.isin(found, list(kept))))
