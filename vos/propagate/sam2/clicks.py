"""SAM 2 for clicks made one at a time: a view is encoded once, and each click decodes only a window of it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from vos.core.types import Frame
from vos.nn.device import Compute
from vos.propagate.sam2.decoder import BOTTOM_RIGHT, FOREGROUND, TOP_LEFT, decode, to_pixels
from vos.propagate.sam2.encoder import GRID, encode
from vos.propagate.sam2.windows import Window, cell_for, is_cut_off, side, whole_frame
from vos.vision.outline import Box, Pixels, Point

_BACKGROUND = 0
_MARGIN = 6
"""Cells decoded on each side of the prompts at first."""


def view_of(region: Box) -> Window:
    """The cells that show `region` of a frame: the smaller the region, the finer they are."""
    left, top, right, bottom = region
    cell = cell_for((right - left) * (bottom - top), GRID**2)
    row, column = int(top // cell), int(left // cell)
    part = whole_frame((math.ceil(bottom) - row * cell, math.ceil(right) - column * cell), cell)
    return part._replace(top=row, left=column)


class EncodedView:
    """One view of a frame, ready for clicks. Making it takes seconds on a CPU."""

    @torch.inference_mode()
    def __init__(self, model: Any, compute: Compute, frame: Frame, view: Window) -> None:
        self.view, self._model, self._size = view, model, (frame.shape[0], frame.shape[1])
        self._features = encode(model, compute, frame, view)

    @torch.inference_mode()
    def __call__(self, inside: Sequence[Point], outside: Sequence[Point], box: Box | None) -> Pixels:
        """The (H, W) pixels of the object that fills `box` or lies under the `inside` points, not under `outside`."""
        points = [(*box[:2], TOP_LEFT), (*box[2:], BOTTOM_RIGHT)] if box else []
        points += [(x, y, FOREGROUND) for x, y in inside] + [(x, y, _BACKGROUND) for x, y in outside]
        prompts = np.array(points, float)
        extent, margin = np.concatenate([prompts[:, :2].min(0), prompts[:, :2].max(0)]), _MARGIN
        while True:
            window = self.view.around(extent, margin, side(extent) / 2)
            (found,) = decode(self._model, self._features, [window], points=prompts[None], ambiguous=len(points) == 1)
            logits = found.logits[found.quality.argmax()]
            if not is_cut_off(logits > 0, window, self.view):
                break
            margin *= 2
        mask = np.zeros(self._size, bool)
        mask[window.pixels] = to_pixels(logits, window, self._size) > 0
        return mask
