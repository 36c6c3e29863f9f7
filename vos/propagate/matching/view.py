"""The part of a frame that is matched, and the grid of cells laid over it.

A view has a budget of cells, so a few small objects are seen closely and a frame full of them from afar.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
import torch
from einops import rearrange
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vos.core.settings.propagate import PropagateSettings
from vos.core.types import Frame
from vos.propagate.matching.reach import drift
from vos.propagate.motion import sizes
from vos.vision.boxes import grown
from vos.vision.estimates import Estimates
from vos.vision.scaling import shrink

TILE = 8
"""Cells are matched in square tiles of this side, which share one search window."""

MARGIN, LEAST_MARGIN = 0.2, 0.035
"""The room left round an object: in its own size, and at least in the frame's longer side."""
MOST_EFFORT = 4
"""Small objects get finer cells, up to this many times the usual number."""
LEAST_EFFORT = 0.53
"""Large objects get coarser cells, down to this share of the usual number."""
TINY = 16
"""Objects narrower than this many pixels gain nothing from yet finer cells."""


class View(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    rows: int
    columns: int

    @classmethod
    def around(cls, box: NDArray[np.float64], size: tuple[int, int], *, cell: float, cells: float) -> "View":
        """Centre a view on `box` with cells of about `cell` pixels, and widen it until it holds about `cells`."""
        frame = np.array(size[::-1], float)
        extent = np.clip(box[2:] - box[:2], 1, frame)
        area = cells * cell**2
        extent = np.minimum(frame, extent * max(1, math.sqrt(area / extent.prod())))
        extent = np.minimum(frame, np.maximum(extent, area / extent[::-1]))  # one side may have met the frame's edge
        grid = np.maximum(1, np.ceil(extent / cell / TILE - 0.01)).astype(int) * TILE
        extent = np.minimum(frame, np.round(grid * cell))
        start = np.clip(np.round((box[:2] + box[2:] - extent) / 2), 0, frame - extent)
        left, top, right, bottom = (int(edge) for edge in (*start, *(start + extent)))
        return cls(left, top, right, bottom, int(grid[1]), int(grid[0]))

    @property
    def origin(self) -> NDArray[np.float64]:
        return np.array([self.left, self.top], float)

    @property
    def cell(self) -> NDArray[np.float64]:
        """A cell's width and height in the frame's pixels."""
        return np.array([(self.right - self.left) / self.columns, (self.bottom - self.top) / self.rows])

    def picture(self, frame: Frame, stride: int) -> Frame:
        """The view at `stride` pixels a cell."""
        crop = frame[self.top : self.bottom, self.left : self.right]
        size = self.columns * stride, self.rows * stride
        return shrink(crop, size) if self.cell.min() > 1.4 * stride else np.asarray(cv2.resize(crop, size))

    def tiles(self, device: torch.device) -> Tensor:
        """(B, TILE²) the cells of each tile, row by row; -1 beyond the view's edge."""
        cells = torch.arange(self.rows * self.columns, device=device).view(self.rows, self.columns)
        whole = F.pad(cells, (0, -self.columns % TILE, 0, -self.rows % TILE), value=-1)
        return rearrange(whole, "(y a) (x b) -> (y x) (a b)", a=TILE, b=TILE)

    def centres(self, side: int = 1) -> NDArray[np.float64]:
        """(n, 2) x and y, in the frame's pixels, of each square of `side` cells, row by row."""
        x, y = np.meshgrid(np.arange(self.columns // side), np.arange(self.rows // side))
        return (np.stack([x.ravel(), y.ravel()], 1) + 0.5) * side * self.cell + self.origin


class WorkingScale(NamedTuple):
    """The cells of views. Set when a mask is given, it never zooms in further, as features change with scale."""

    cell: float
    """The least side of a cell, in the frame's pixels."""
    cells: float

    @classmethod
    def fit(cls, estimates: Estimates, size: tuple[int, int], settings: PropagateSettings) -> "WorkingScale":
        box = _region(estimates, size, settings)
        area = math.prod(size) if box is None else float((box[2:] - box[:2]).prod())
        usual = settings.pixels / settings.stride**2
        finest = settings.stride / (settings.zoom or 1)
        needed = max(float(np.median(sizes(estimates))), TINY) / (settings.object_cells or 1)
        least = usual
        if settings.enough_cells and settings.zoom and settings.search == "follow":
            enough = max(sizes(estimates).min() / settings.enough_cells, finest)
            least = min(usual, max(area / enough**2, LEAST_EFFORT * usual))
        cells = float(np.clip(area / max(needed, finest) ** 2, least, MOST_EFFORT * usual))
        return cls(max(math.sqrt(area / cells), finest), cells)

    def view(self, estimates: Estimates, size: tuple[int, int], settings: PropagateSettings) -> View | None:
        """None if every object is out of the picture."""
        if settings.exact_crw:
            return View(0, 0, size[1], size[0], *(math.ceil(side / settings.stride) for side in size))
        if settings.exact_dino:
            return View(0, 0, size[1], size[0], *(side // settings.stride for side in dino_size(size)))
        box = _region(estimates, size, settings)
        if box is None:
            return None
        cell = max(math.sqrt((box[2:] - box[:2]).prod() / self.cells), self.cell)
        return View.around(box, size, cell=cell, cells=self.cells)


def dino_size(size: tuple[int, int]) -> tuple[int, int]:
    """The height and width to which DINO's code resizes a frame."""
    longer = int(480 * max(size) / min(size) // 64 * 64)
    return (longer, 480) if size[0] > size[1] else (480, longer)


def _region(estimates: Estimates, size: tuple[int, int], settings: PropagateSettings) -> NDArray[np.float64] | None:
    """The box round all that may be in the picture."""
    whole = np.array([0, 0, *size[::-1]], float)
    if settings.search != "follow" or (not settings.zoom and len(estimates)):
        return whole
    margins = np.maximum(MARGIN * sizes(estimates), LEAST_MARGIN * max(size)) + drift(estimates)
    boxes = grown(estimates["box"], margins).clip(0, size[::-1] * 2)
    boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)]
    return np.r_[boxes[:, :2].min(0), boxes[:, 2:].max(0)] if len(boxes) else None
