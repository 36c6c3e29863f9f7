"""A fast reader and writer for PNGs without row filters, as DAVIS and vos write them.

Pillow takes 2 to 5 times as long to read an indexed mask, and over twice as long to write a 16-bit one.
"""

import struct
from collections.abc import Mapping

import deflate
import numpy as np
from numpy.typing import NDArray

from vos.core.types import Mask
from vos.vision.palette import PALETTE

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = _SIGNATURE + b"\x00\x00\x00\x0dIHDR"
_INDEXED, _DEEP_GREY = bytes([8, 3, 0, 0, 0]), bytes([16, 0, 0, 0, 0])
_CHANGE_THE_MEANING = (b"tRNS", b"eXIf")


def read_plain(data: bytes, max_pixels: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]] | None:
    """An indexed file's (H, W) values and (N, 3) palette. None if it is of any other kind."""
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
    stride = 1 + width  # Each row starts with its filter's number.
    try:
        inflated = deflate.zlib_decompress(b"".join(chunks[b"IDAT"]), height * stride)
        rows = np.frombuffer(inflated, np.uint8).reshape(height, stride)
        palette = np.frombuffer(chunks[b"PLTE"][0], np.uint8).reshape(-1, 3)
    except (KeyError, ValueError, deflate.DeflateError):
        return None
    return (rows[:, 1:].copy(), palette) if len(palette) and not rows[:, 0].any() else None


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
