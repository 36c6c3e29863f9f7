"""Where to look, and how closely: a window for each object, and the view that holds them all."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vos.core.types import Size

Box = NDArray[np.float64]
"""Left, top, right and bottom, in pixels."""

OBJECT_CELLS = 8.0
"""Cells wanted across the smaller objects."""
LEAST_OBJECT_CELLS = 1.5
"""Rather than let them have fewer, the view may grow from `VIEW_CELLS` to `MOST_VIEW_CELLS`."""
FRAME_CELLS, VIEW_CELLS, MOST_VIEW_CELLS = 4096, 5300, 16000
"""The least detail, in cells that the whole frame would have; the usual budget; and the most."""
LEAST_CELL = 4
"""Enlarging a frame more than four times shows nothing new."""
LEAST_MARGIN, MOST_MARGIN, MARGIN_SHARE = 1.5, 5.0, 0.1
"""Cells searched round an object, and a share of its side more."""
MEMORY_MARGIN, LABEL_MARGIN = 2.0, 4.0
"""Memories reach further still: background that matches nothing remembered is taken for the object."""
SIDES = (6, 8, 10, 12, 16)
"""Small windows are squares of these few sizes, so that they batch."""
BATCH_CELLS = 2048


class Window(NamedTuple):
    """A rectangle of feature cells, on a lattice that starts at the frame's corner."""

    top: int
    left: int
    height: int
    width: int
    cell: int
    """A cell's side in the frame's pixels. The network sees it as 16."""

    @property
    def origin(self) -> NDArray[np.int_]:
        """The first pixel's x and y."""
        return np.array([self.left, self.top]) * self.cell

    @property
    def pixels(self) -> tuple[slice, slice]:
        """Rows and columns of the frame. They may run past its last ones."""
        x, y = self.origin
        return slice(y, y + self.height * self.cell), slice(x, x + self.width * self.cell)

    def holds(self, box: Box) -> bool:
        rows, columns = self.pixels
        return bool((box[:2] >= self.origin).all() and box[2] <= columns.stop and box[3] <= rows.stop)

    def around(self, box: Box, margin: float, slack: float = 0) -> "Window":
        """The part of this window that shows `box` with `margin` cells and `slack` pixels more on each side."""
        extent = (box[2:] - box[:2]) / self.cell
        wanted = extent + 2 * (margin + MARGIN_SHARE * extent.max() + slack / self.cell)
        square = next((length for length in SIDES if length >= wanted.max()), None)
        first, room = np.array([self.left, self.top]), np.array([self.width, self.height])
        sides = np.minimum(square or np.ceil(wanted / 4) * 4, room).astype(int)
        corner = np.rint((box[:2] + box[2:]) / 2 / self.cell - sides / 2).astype(int)
        left, top = corner.clip(first, first + room - sides).tolist()
        return Window(top, left, int(sides[1]), int(sides[0]), self.cell)


def is_cut_off(found: NDArray[np.bool_], window: Window, view: Window) -> bool:
    """Whether an object found in a window reaches a side of it beyond which the view goes on."""
    sides = (
        (found[0], window.top > view.top),
        (found[:, 0], window.left > view.left),
        (found[-1], window.top + window.height < view.top + view.height),
        (found[:, -1], window.left + window.width < view.left + view.width),
    )
    return any(goes_on and edge.any() for edge, goes_on in sides)


def side(box: Box) -> float:
    """The longer one."""
    return float((box[2:] - box[:2]).max())


def whole_frame(size: Size, cell: int) -> Window:
    # Even sides, as the encoder's last stage has half as many cells.
    return Window(0, 0, 2 * math.ceil(size[0] / cell / 2), 2 * math.ceil(size[1] / cell / 2), cell)


def search_margin(objects: int, *, few: bool) -> float:
    """Cells searched round each of the `objects` in sight: wide where there are not many to pay for."""
    return float(np.clip(7 / math.sqrt(objects), LEAST_MARGIN, MOST_MARGIN)) * (1.8 if few else 1)


def cell_for(area: float, cells: float) -> int:
    """The cell size that cuts an area into at most about that many cells."""
    return max(LEAST_CELL, math.ceil(math.sqrt(area / cells)))


def choose_view(
    size: Size, boxes: Sequence[Box], slacks: Sequence[float], cells: int = VIEW_CELLS, *, few: bool = False
) -> Window:
    """The region to encode: as fine as the smaller objects need and the budget allows, and no wider than they lie."""
    small = float(np.percentile([math.sqrt(np.prod(box[2:] - box[:2])) for box in boxes], 25))
    coarsest = cell_for(size[0] * size[1], FRAME_CELLS)
    cell = int(np.clip(round(small / OBJECT_CELLS), LEAST_CELL, coarsest))
    margin = search_margin(len(boxes), few=few) + MEMORY_MARGIN
    while True:
        frame = whole_frame(size, cell)
        view = _hull([frame.around(box, margin, slack) for box, slack in zip(boxes, slacks, strict=True)], frame)
        budget = cells if small / (cell + 1) >= LEAST_OBJECT_CELLS else MOST_VIEW_CELLS
        if view.height * view.width <= budget or cell >= coarsest:
            return view
        cell += 1


def _hull(windows: Sequence[Window], frame: Window) -> Window:
    # Some context round the windows, in coarse steps: each new shape costs the kernels a warm-up.
    step = 4
    top, left = (max(0, (min(edges) - 1) // step * step) for edges in zip(*(w[:2] for w in windows), strict=True))
    bottom = min(frame.height, (max(w.top + w.height for w in windows) // step + 1) * step)
    right = min(frame.width, (max(w.left + w.width for w in windows) // step + 1) * step)
    return Window(top, left, bottom - top, right - left, frame.cell)


def batches(windows: dict[int, Window]) -> Iterator[list[int]]:
    """Group the keys whose windows have one shape, in batches of bounded memory."""
    groups: dict[tuple[int, int], list[int]] = {}
    for key, window in windows.items():
        groups.setdefault((window.height, window.width), []).append(key)
    for (height, width), keys in groups.items():
        count = max(1, BATCH_CELLS // (height * width))
        yield from (keys[start : start + count] for start in range(0, len(keys), count))
