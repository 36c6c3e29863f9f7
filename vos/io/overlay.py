"""Masks drawn over their frames."""

import cv2
import numpy as np

from vos.core.types import Frame, Mask
from vos.io.masks import PALETTE
from vos.io.masks.ids import as_ids
from vos.vision.regions import measure_regions

# The palette's colours are dark, and many would vanish in foliage: keep each hue, at full brightness.
_BRIGHT = (PALETTE * (255 / np.maximum(PALETTE.max(axis=1, keepdims=True), 1))).astype(np.uint8)
_SHADES = ((np.arange(2**16) - 1) % 254 + 1).astype(np.uint8)
_TINT = 0.35


def draw_overlay(frame: Frame, mask: Mask, *, ids: bool = False, caption: str = "") -> Frame:
    """A copy of `frame` with each object tinted and outlined, and with its id and a caption if asked."""
    picture = np.array(frame, order="C")
    labels = as_ids(mask)
    scale = max(1.0, min(mask.shape) / 480)
    left, top, width, height = cv2.boundingRect((labels > 0).view(np.uint8))
    if width:
        box = np.s_[max(top - 4, 0) : top + height + 4, max(left - 4, 0) : left + width + 4]
        inside, part = labels[box], picture[box]
        colours = cv2.applyColorMap(inside if inside.itemsize == 1 else _SHADES.take(inside), _BRIGHT[:, None])
        filled = (inside > 0).view(np.uint8)
        edge = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, np.ones((2 * round(scale) + 1,) * 2, np.uint8)) > 0
        cv2.copyTo(cv2.addWeighted(part, 1 - _TINT, colours, _TINT, 0), filled, part)
        cv2.copyTo(colours, edge.view(np.uint8) & filled, part)
    for region in measure_regions(labels) if ids else ():
        (width, height), _ = cv2.getTextSize(str(region.id), cv2.FONT_HERSHEY_SIMPLEX, 0.4 * scale, 1)
        _write(picture, str(region.id), (round(region.x - width / 2), round(region.y + height / 2)), 0.4 * scale)
    if caption:
        _write(picture, caption, (round(10 * scale), round(26 * scale)), 0.7 * scale)
    return picture


def _write(picture: Frame, text: str, corner: tuple[int, int], size: float) -> None:
    for shift, colour in ((max(1, round(size * 2)), (0, 0, 0)), (0, (255, 255, 255))):
        place = corner[0] + shift, corner[1] + shift
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, colour, max(1, round(size * 2)), cv2.LINE_AA)
