"""Outlines for clicks and boxes made one at a time: by SAM 2 where it is installed, else by colours and edges."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from vos.core.errors import VosError
from vos.core.settings.base import Device, Precision
from vos.core.types import Frame
from vos.vision.outline import Box, Pixels, Point, colour_outline

if TYPE_CHECKING:
    from vos.propagate.sam2.clicks import EncodedView

Outline = Callable[[Sequence[Point], Sequence[Point], Box | None], Pixels]
"""Points inside an object, points outside it and a box round it, to its (H, W) pixels."""

_CACHED_VIEWS = 4
_MAX_CELL_RATIO = 1.6
"""An encoded view is reused after zooming in, until its cells are this many times larger than wanted."""


class Outliner:
    """Prepares frames for outlining, and keeps the last few. It may be shared between threads.

    outline = Outliner().prepare(("row7", 40), video[40], (0, 0, 1280, 720))
    outline([(412, 230)], [], None)  # (720, 1280) bool
    """

    def __init__(self, *, sam2: bool = True, device: Device = "auto", precision: Precision = "auto") -> None:
        self._device, self._precision = device, precision
        self.sam2 = sam2 and find_spec("transformers") is not None
        """Whether SAM 2 outlines. It turns false if its weights cannot be had."""
        self._views: list[tuple[object, EncodedView]] = []
        self._encoding = Lock()

    def prepare(self, key: object, frame: Frame, region: Box) -> Outline:
        """Get ready for clicks within `region` of the frame that `key` names. SAM 2 takes seconds the first time."""
        if self.sam2:
            try:
                return self._encoded(key, frame, region)
            except VosError:
                self.sam2 = False
        return partial(colour_outline, frame)

    def _encoded(self, key: object, frame: Frame, region: Box) -> Outline:
        from vos.nn.device import Compute
        from vos.propagate.sam2.checkpoint import DEFAULT, load_checkpoint
        from vos.propagate.sam2.clicks import EncodedView, view_of

        wanted = view_of(region)

        def cached() -> EncodedView | None:
            near = (
                found for name, found in self._views if name == key and found.view.cell <= _MAX_CELL_RATIO * wanted.cell
            )
            return next((found for found in near if found.view.holds(np.array(region))), None)

        if found := cached():  # Without the lock, so that a click never waits for another frame.
            return found
        with self._encoding:
            if not (found := cached()):
                compute = Compute.choose(self._device, self._precision)
                found = EncodedView(load_checkpoint(DEFAULT, compute), compute, frame, wanted)
                self._views = [(key, found), *self._views[: _CACHED_VIEWS - 1]]
            return found
