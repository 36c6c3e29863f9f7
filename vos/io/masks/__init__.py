"""Mask files, however they were saved, as arrays of object ids."""

from vos.io.masks.files import check_size, decode_mask, read_mask, read_notes, write_mask
from vos.vision.palette import MAX_ID, PALETTE

__all__ = ["MAX_ID", "PALETTE", "check_size", "decode_mask", "read_mask", "read_notes", "write_mask"]
