"""From soft labels on cells to a mask at the frame's size."""

import math

import cv2
import numpy as np

from vos.core.types import Frame, Prediction, Probability
from vos.propagate.matching.labels import Labels
from vos.propagate.matching.view import View

Window = tuple[slice, slice]

ODDS = 1.2
"""Cells blur small objects into their background, so `refined` leans this much towards objects."""
SNAP_FROM = 5
"""Outlines are snapped to the picture's edges for objects this many cells thick. It wears thinner ones away."""
SNAP_RADIUS = 1.5
"""In cells."""


def paint(labels: Labels, view: View, frame: Frame, decision: str) -> Prediction:
    """Each object is interpolated only within its own box, so the cost follows their area and not their number."""
    mask = np.zeros(frame.shape[:2], np.uint8 if labels.ids.max() < 255 else np.uint16)
    best, total = np.zeros(mask.shape, np.float32), np.zeros(mask.shape, np.float32)
    patches = {}
    for object_id, cells, share in labels.maps(view):
        window, patch = _enlarge(share, cells, view)
        if decision == "refined" and min(share.shape) > 2 * SNAP_FROM and _thickness(share) >= SNAP_FROM:
            patch = _snap(patch, frame[window], SNAP_RADIUS * view.cell.max())
        total[window] += patch
        patches[object_id] = window, patch
        patch = patch * {"refined": ODDS, "minmax": 1 / share.max()}.get(decision, 1)
        mask[window][patch > best[window]] = object_id
        np.maximum(best[window], patch, out=best[window])
    for window, _ in patches.values():
        mask[window] *= best[window] > 1 - total[window]
    confidence = {}
    for object_id, (window, patch) in patches.items():
        if len(inside := patch[mask[window] == object_id]):
            confidence[object_id] = expected_iou(patch, inside)
    return Prediction(mask, confidence, np.minimum(total, 1, out=total))


def expected_iou(chances: Probability, inside: Probability) -> float:
    """Of a mask whose pixels have the chances `inside`, among all of an object's `chances`."""
    return min(1.0, float(inside.sum() / (len(inside) + chances.sum() - inside.sum())))


def _thickness(share: Probability) -> float:
    """Twice the area over the outline's length: a stripe's width, or a disc's radius."""
    outline = 0.8 * sum(float(np.abs(np.diff(share, axis=axis)).sum()) for axis in (0, 1))
    return 2 * float(share.sum()) / max(outline, 1)


def _enlarge(share: Probability, cells: Window, view: View) -> tuple[Window, Probability]:
    """Interpolate a patch of cells onto the frame's pixels, and say which pixels those are."""
    corner = view.origin + np.array([cells[1].start, cells[0].start]) * view.cell
    start = np.minimum(np.round(corner), [view.right - 1, view.bottom - 1]).astype(int)
    stop = np.maximum(start + 1, np.round(corner + np.array(share.shape[::-1]) * view.cell).astype(int))
    to_cells = np.column_stack([np.diag(1 / view.cell), (start + 0.5 - corner) / view.cell - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(share, to_cells, (stop - start).tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return (slice(start[1], stop[1]), slice(start[0], stop[0])), patch


def _snap(share: Probability, picture: Frame, radius: float) -> Probability:
    """The colour guided filter (He et al. 2013), fitted at a lower resolution and only where there is doubt."""
    size = share.shape[::-1]
    small = [math.ceil(side / max(1, radius / 2)) for side in size]
    guide = cv2.resize(picture, small, interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse = cv2.resize(share, small, interpolation=cv2.INTER_AREA)[..., None]
    parts = guide, coarse, guide * coarse, *(guide * guide[..., [channel]] for channel in range(3))
    colour, mean, cross, *squares = (cv2.blur(part, (5, 5)).reshape(part.shape) for part in parts)
    doubt = (mean[..., 0] > 0.02) & (mean[..., 0] < 0.98)
    spread = np.stack([square[doubt] for square in squares], 1) - colour[doubt][:, None] * colour[doubt][..., None]
    slope = np.zeros_like(colour)
    slope[doubt] = np.linalg.solve(spread + 64 * np.eye(3), (cross - colour * mean)[doubt][..., None])[..., 0]
    line = np.concatenate([slope, mean - np.einsum("hwc,hwc->hw", slope, colour)[..., None]], 2)
    line = cv2.resize(cv2.blur(line, (5, 5)), size)
    return np.asarray(np.einsum("hwc,hwc->hw", line[..., :3], picture) + line[..., 3]).clip(0, 1)
