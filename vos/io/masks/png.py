"""The quick way through the PNGs that DAVIS and we write: 8-bit, indexed, no row filters.

Such a file is its pixels, deflated. libdeflate inflates a mask's long runs some 20 times faster than Pillow decodes
them, and decoding would otherwise be most of the time that scoring takes.
"""

import struct

import deflate
import numpy as np
from numpy.typing import NDArray

_HEADER = b"\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR"
_INDEXED = bytes([8, 3, 0, 0, 0])
_CHANGE_THE_MEANING = (b"tRNS", b"eXIf")


def plain_indexed(data: bytes, max_pixels: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]] | None:
    """Return the (H, W) indices and (N, 3) palette, or None if the file is of any other kind."""
    if data[:16] != _HEADER or data[24:29] != _INDEXED:
        return None
    width, height = struct.unpack_from(">II", data, 16)
    chunks: dict[bytes, list[bytes]] = {}
    position = 8
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks.setdefault(kind, []).append(data[position + 8 : position + 8 + length])
        position += length + 12
    if not 0 < height * width <= max_pixels or any(kind in chunks for kind in _CHANGE_THE_MEANING):
        return None
    try:
        inflated = deflate.zlib_decompress(b"".join(chunks[b"IDAT"]), height * (width + 1))
        rows = np.frombuffer(inflated, np.uint8).reshape(height, width + 1)  # each starts with its filter's number
        palette = np.frombuffer(chunks[b"PLTE"][0], np.uint8).reshape(-1, 3)
    except (KeyError, ValueError, deflate.DeflateError):
        return None
    return None if rows[:, 0].any() or not len(palette) else (rows[:, 1:].copy(), palette)


def is_deep_colour(data: bytes) -> bool:
    """Whether this is a PNG of several 16-bit channels, whose low bytes Pillow drops."""
    return data[:16] == _HEADER and data[24:26] in (bytes([16, 2]), bytes([16, 4]), bytes([16, 6]))
