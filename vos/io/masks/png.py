"""The quick way through the PNGs that DAVIS and we write: 8-bit indexed or 16-bit grey, with no row filters.

Such a file is its pixels, deflated. libdeflate inflates a mask's long runs some 20 times faster than Pillow decodes
them, and Pillow tries every filter on each 16-bit row. Both would show in the time of scoring and of long videos.
"""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.io.masks.palette import PALETTE

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = _SIGNATURE + b"\x00\x00\x00\x0dIHDR"
_INDEXED, _DEEP_GREY = bytes([8, 3, 0, 0, 0]), bytes([16, 0, 0, 0, 0])
_CHANGE_THE_MEANING = (b"tRNS", b"eXIf")


class Plain(NamedTuple):
    values: NDArray[Any]
    palette: NDArray[np.uint8] | None
    """(N, 3), unless the values are 16-bit."""


def read_plain(data: bytes, max_pixels: int) -> Plain | None:
    """None if the file is of any other kind."""
    if data[:16] != _HEADER or data[24:29] not in (_INDEXED, _DEEP_GREY):
        return None
    width, height, bits = struct.unpack_from(">IIB", data, 16)
    chunks: dict[bytes, list[bytes]] = {}
    position = 8
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks.setdefault(kind, []).append(data[position + 8 : position + 8 + length])
        position += length + 12
    if not 0 < height * width <= max_pixels or any(kind in chunks for kind in _CHANGE_THE_MEANING):
        return None
    stride = 1 + width * bits // 8  # Each row starts with its filter's number.
    try:
        inflated = deflate.zlib_decompress(b"".join(chunks[b"IDAT"]), height * stride)
        rows = np.frombuffer(inflated, np.uint8).reshape(height, stride)
        if rows[:, 0].any():
            return None
        if bits == 16:
            return Plain(rows[:, 1:].view(">u2").astype(np.uint16), None)
        palette = np.frombuffer(chunks[b"PLTE"][0], np.uint8).reshape(-1, 3)
    except (KeyError, ValueError, deflate.DeflateError):
        return None
    return Plain(rows[:, 1:].copy(), palette) if len(palette) else None


def encode_plain(mask: Mask, notes: Mapping[str, str]) -> bytes:
    """An 8-bit mask gets the DAVIS palette."""
    (height, width), is_indexed = mask.shape, mask.itemsize == 1
    rows = np.zeros((height, 1 + width * mask.itemsize), np.uint8)
    rows[:, 1:].view(mask.dtype.newbyteorder(">"))[:] = mask
    chunks = [
        b"IHDR" + struct.pack(">II", width, height) + (_INDEXED if is_indexed else _DEEP_GREY),
        *([b"PLTE" + PALETTE.tobytes()] if is_indexed else []),
        *(b"iTXt" + key.encode("latin-1") + bytes(5) + text.encode() for key, text in notes.items()),
        b"IDAT" + deflate.zlib_compress(rows, 6),
        b"IEND",
    ]
    return _SIGNATURE + b"".join(struct.pack(f">I{len(c)}sI", len(c) - 4, c, deflate.crc32(c)) for c in chunks)


def is_deep_colour(data: bytes) -> bool:
    """Whether this is a PNG of several 16-bit channels, whose low bytes Pillow drops."""
    return data[:16] == _HEADER and data[24:26] in (bytes([16, 2]), bytes([16, 4]), bytes([16, 6]))
