"""What a mask's pixel values mean. docs/labels.md states these rules for users."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vos.core.errors import VosError
from vos.core.types import Mask
from vos.io.masks.semantic import MaskFolder, holds_classes
from vos.vision import soft_edges
from vos.vision.blobs import split_blobs
from vos.vision.palette import MAX_ID, PALETTE, VOID, WHITE, colour_ids, pack, unpack

Bytes = NDArray[np.uint8]

_GREY = 0x010101
_MIN_SOFT_LEVEL = 100
"""A mask whose brightest grey is below this holds ids, and is never treated as blurred."""
_PALETTE_GREYS = (0, 64, 128, 192)
_MOTS_VOID = 10_000


@dataclass(frozen=True)
class Decoded:
    ids: Mask
    """Void is 0 here."""
    void: NDArray[np.bool_] | None = None
    """The pixels that the labeller left undecided, if there are any."""
    binary: bool = False
    """Whether the file is known to hold no object ids: it is two-valued, or has a table of classes."""
    numbered: bool = True
    """False where the ids are ours, made from colours or shapes, so that a gap among them means nothing."""
    folder: MaskFolder | None = None
    """The masks beside it, which help to tell classes from objects."""

    @property
    def is_semantic(self) -> bool:
        """Whether the values are classes and not objects."""
        return self.binary or holds_classes(self.ids, self.folder)

    def instances(self) -> Mask:
        """The ids or, in a semantic mask, one id a blob."""
        if not self.is_semantic:
            return self.ids
        blobs, values = split_blobs(self.ids)
        if len(values) > MAX_ID:
            raise VosError(f"a mask has {len(values):,} blobs, and the limit is {MAX_ID:,}", "Remove its speckles.")
        return as_ids(blobs)


def as_ids(values: ArrayLike) -> Mask:
    """Check that an array is a mask, and return it in 8 bits, or in 16 if an id is above 254."""
    array = np.asarray(values)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "buif":
        problem = f"a mask is an array of {array.dtype} with shape {array.shape}"
        raise VosError(problem, "Give one whole-number id a pixel, with shape (height, width).")
    top = array.max()
    if not 0 <= array.min() <= top <= MAX_ID or (array.dtype.kind == "f" and (array % 1).any()):
        raise VosError(f"a mask holds values from {array.min()} to {top}", f"Use whole-number ids from 0 to {MAX_ID}.")
    return array.astype(np.uint8 if top < VOID else np.uint16, copy=False)


def two_valued(foreground: NDArray[np.bool_]) -> Decoded:
    return Decoded(foreground.astype(np.uint8), binary=True)


def with_void(ids: Mask) -> Decoded:
    if ids.max() < VOID:
        return Decoded(ids)
    void = ids == VOID
    return Decoded(ids * ~void, void if void.any() else None)


def from_indexed(indices: Bytes, palette: Bytes) -> Decoded:
    """Indices are ids, unless the (N, 3 or 4) palette shows that a paint program or an optimiser chose them."""
    rgb = palette[:, :3] if palette.shape[1] == 3 else palette[:, :3] * (palette[:, 3:] > 0)
    if np.array_equal(rgb[:2], PALETTE[:2]):
        return with_void(indices)
    colours = pack(rgb)
    picture = colours.take(indices, mode="clip")
    is_grey = bool((rgb == rgb[:, :1]).all())
    is_ramp = is_grey and len(rgb) > 1 and np.array_equal(rgb[:, 0], np.arange(len(rgb)))
    is_black_and_white = set(colours.tolist()) == {0, WHITE}
    is_cut_out = palette.shape[1] == 4 and not colours.any() and len(np.unique(palette[:, 3])) > 1
    background_moved = colours[0] != 0 and not picture.all()
    if is_ramp or is_black_and_white or is_cut_out or background_moved or _is_soft(picture):
        return from_colour(palette.take(indices, axis=0, mode="clip"), lossy=False)
    return with_void(indices)


def _is_soft(picture: soft_edges.Picture) -> bool:
    return soft_edges.is_soft(picture) and unpack(np.unique(picture)).max() > soft_edges.NOISE


def from_grey(grey: Bytes, *, lossy: bool) -> Decoded:
    top = int(grey.max())
    if lossy and 0 < top <= soft_edges.NOISE:
        raise VosError("is compressed with noise that cannot be told from its small ids", "Export it again as PNG.")
    if top <= 1 or (top == 255 and np.count_nonzero(grey) == np.count_nonzero(grey == 255)):
        return two_valued(grey > 0)
    if not lossy and (top < _MIN_SOFT_LEVEL or not soft_edges.is_soft(grey * np.int32(_GREY))):
        return with_void(grey)
    levels = (_harden(grey * np.int32(_GREY), lossy=lossy) & 255).astype(np.uint8)
    return two_valued(grey > top // 2) if len(np.unique(levels[levels > 0])) <= 1 else with_void(levels)


def from_numbers(values: NDArray[Any]) -> Decoded:
    """A mask of more than 8 bits: ids, among which 255 is ordinary, unless it spans black to white."""
    top = values.max()
    if values.dtype.kind == "f" and 0 <= values.min() <= top <= 1:
        return two_valued(values >= 0.5)
    ids = as_ids(values)
    if top == MAX_ID and (((ids == 0) | (ids == top)).all() or soft_edges.is_soft((ids >> 8) * np.int32(_GREY))):
        return two_valued(ids > top // 2)
    if top == _MOTS_VOID and np.isin(ids[(ids > 0) & (ids < top)] // 1000, range(1, 9)).all():  # 1000 × class + object
        return Decoded(ids * (ids < top), ids == top, numbered=False)
    return Decoded(ids)


def from_colour(pixels: Bytes, *, lossy: bool) -> Decoded:
    """One object a colour, for (H, W, 3 or 4) pixels. Black and transparent are background."""
    picture = pack(pixels)
    if pixels.shape[2] == 4 and not (alpha := pixels[..., 3]).min() == alpha.max() > 0:
        opaque = alpha > alpha.max() // 2
        picture *= opaque
        colours = np.unique(picture[opaque])
        is_one_colour = not len(colours) or np.ptp(unpack(colours), axis=0).max() <= 8
        if (is_one_colour and not np.isin(colours, pack(PALETTE[1:])).any()) or soft_edges.is_photo(picture):
            return two_valued(opaque)
    blue = (picture & 255).astype(np.uint8)
    if np.array_equal(picture, blue * np.int32(_GREY)):
        if not blue.any() or not np.isin(blue, _PALETTE_GREYS).all():
            return from_grey(blue, lossy=lossy)
    elif _on_white_canvas(picture, lossy=lossy):
        picture = WHITE - picture
        picture = _harden(picture, lossy=lossy) if lossy or _is_soft(picture) else picture
        return _by_colour(np.where(picture > 0, WHITE - picture, 0))
    return _by_colour(_harden(picture, lossy=lossy) if lossy or _is_soft(picture) else picture)


def _on_white_canvas(picture: soft_edges.Picture, *, lossy: bool) -> bool:
    white = unpack(picture).min(axis=2) > 255 - soft_edges.NOISE // 2 if lossy else picture == WHITE
    return bool(white.mean() > 0.5 and picture.all())


def refuse_photo(picture: soft_edges.Picture) -> None:
    if soft_edges.is_photo(picture) and np.mean(unpack(picture).max(axis=2) > soft_edges.NOISE // 2) > 0.75:
        raise VosError("looks like a photo, not a mask", "Give an image with one flat colour an object, on black.")


def _harden(picture: soft_edges.Picture, *, lossy: bool) -> soft_edges.Picture:
    refuse_photo(picture)
    return soft_edges.harden(picture, lossy=lossy)


def _by_colour(picture: soft_edges.Picture) -> Decoded:
    painted = picture > 0
    colours, which = np.unique(picture[painted], return_inverse=True)
    if colours.tolist() in ([], [WHITE]):
        return two_valued(painted)
    if len(colours) > 65_000:
        raise VosError(f"has {len(colours):,} colours", "Give an image with one flat colour an object, on black.")
    ids = np.zeros(picture.shape, np.uint16)
    ids[painted] = np.array(colour_ids(colours.tolist()), np.uint16)[which]
    decoded = with_void(ids)
    return Decoded(as_ids(decoded.ids), decoded.void, numbered=False)
