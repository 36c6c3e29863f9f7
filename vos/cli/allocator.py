"""Keeping freed memory for the next frame."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX = -1, -2, -4  # From malloc.h.
_MIB = 2**20


def keep_freed_memory() -> None:
    """Stop glibc from returning freed arrays to the system: faulting them in again takes a sixth of the time."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_MMAP_MAX: 0, _TOP_PAD: 64 * _MIB, _TRIM_THRESHOLD: 512 * _MIB}.items():
            ctypes.CDLL(None).mallopt(option, value)
