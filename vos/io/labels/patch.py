"""An object's pixels, without the rest of the picture, and how label files store them.

pycocotools decodes run lengths to the whole picture, which is several times slower, and it trusts its input.
"""

import base64
import io
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from vos.core.types import Size
from vos.io.images import MAX_PIXELS


class Patch(NamedTuple):
    top: int
    left: int
    pixels: NDArray[np.bool_]

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def within(self, size: Size) -> "Patch":
        top, left = max(self.top, 0), max(self.left, 0)
        rows = slice(top - self.top, max(size[0] - self.top, 0))
        return Patch(top, left, self.pixels[rows, left - self.left : max(size[1] - self.left, 0)])


def _parse_counts(text: str) -> list[int]:
    """COCO's compressed form: five bits a character, and from the fourth run on, the change since the last but one."""
    counts: list[int] = []
    value = shift = 0
    for character in text.encode("ascii"):
        bits = character - 48
        if not 0 <= bits < 64 or shift > 35:
            raise ValueError("a run-length mask is garbled")
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value -= (bits & 16) << (shift - 4)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def decode_runs(counts: ArrayLike, height: int, width: int) -> Patch:
    """Runs along rows, starting with background, to the smallest patch that holds them."""
    lengths = np.asarray(counts, np.int64)
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise ValueError(f"a run-length mask is {width}×{height} pixels, and the limit is {MAX_PIXELS:,} in all")
    if ((lengths < 0) | (lengths > height * width)).any() or lengths.sum() != height * width:
        raise ValueError(f"a run-length mask does not add up to {width}×{height} pixels")
    if not lengths[1::2].any():
        return Patch(0, 0, np.zeros((0, 0), bool))
    # Whole rows of background before and after are never made.
    top = int(lengths[0] // width)
    lengths[0] %= width
    if len(lengths) % 2:
        lengths[-1] %= width
    rows = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, width)
    left, right = np.flatnonzero(rows.any(0))[[0, -1]]
    return Patch(top, int(left), rows[:, left : right + 1].copy())


def decode_columns(counts: str | list[int], size: Size) -> Patch:
    """COCO's runs go down the columns."""
    left, top, pixels = decode_runs(_parse_counts(counts) if isinstance(counts, str) else counts, size[1], size[0])
    return Patch(top, left, pixels.T)


def decode_png(encoded: str, top: int, left: int) -> Patch:
    """A PNG in base64. Supervisely deflates it first, and marks the object by opacity."""
    try:
        data = base64.b64decode(encoded)
        data = data if data.startswith(b"\x89PNG") else zlib.decompressobj().decompress(data, MAX_PIXELS)
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return Patch(top, left, np.asarray(image.convert("LA"))[..., int(image.has_transparency_data)] > 0)
    except (OSError, zlib.error, Image.DecompressionBombError) as error:
        raise ValueError("a mask shape is garbled or too large") from error
