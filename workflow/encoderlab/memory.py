"""The allocator and the collector."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune() -> None:
    """For processes that are ours alone."""
    _keep_freed_blocks()
    # Importing torch and transformers, or reading a task, makes many objects and no garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _keep_freed_blocks() -> None:
    """glibc hands large blocks back to the kernel, which must zero them for the next step."""
    if _GLIBC:
        for megabytes in (32, 128):  # older versions refuse the second
            _GLIBC.mallopt(_MMAP_THRESHOLD, megabytes << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def use_huge_pages() -> None:
    """Before torch is imported. It repays its larger heap only with gigabytes of tensors."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def release() -> None:
    """Hands back the holes that blocks of ever new sizes have left. For a pause in the work."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
