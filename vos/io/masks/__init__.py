"""Mask files, however they were saved, as arrays of object ids."""

from vos.io.masks.files import (
    MASK_SUFFIXES,
    check_size,
    decode_mask,
    is_binary,
    read_mask,
    read_notes,
    write_mask,
)
from vos.io.masks.ids import MAX_ID, Decoded, as_ids
from vos.io.masks.palette import PALETTE, VOID

__all__ = [
    "MASK_SUFFIXES",
    "MAX_ID",
    "PALETTE",
    "VOID",
    "Decoded",
    "as_ids",
    "check_size",
    "decode_mask",
    "is_binary",
    "read_mask",
    "read_notes",
    "write_mask",
]
