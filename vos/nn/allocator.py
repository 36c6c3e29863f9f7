"""Keeping freed memory for the next frame."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # From malloc.h.
_MIB = 2**20


@cache
def keep_freed_memory() -> None:
    """glibc hands each frame's arrays back to the system, and faulting them in again takes a sixth of the time."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in {_MMAP_THRESHOLD: 32, _TOP_PAD: 64, _TRIM_THRESHOLD: 256}.items():
            ctypes.CDLL(None).mallopt(option, size * _MIB)
