"""Tune glibc's allocator, oneDNN's caches and the garbage collector, before torch is imported."""

import atexit
import ctypes
import gc
import os
import platform
import sys

from encoderlab.nn import fast_cpu

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# How many kernels torch keeps in each thread, and oneDNN for all threads, instead of 1,024. One
# forward pass needs a few, and up to eight passes run side by side.
_KERNEL_CACHES = {"LRU_CACHE_CAPACITY": "16", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64"}


def tune() -> None:
    """Tune the whole process, which must therefore be one of encoderlab's own commands."""
    if not fast_cpu.enabled():
        return
    if _GLIBC:  # it would hand large blocks back to the kernel, which zeroes them for each step
        for megabytes in (32, 128):  # older versions refuse the second
            _GLIBC.mallopt(_MMAP_THRESHOLD, megabytes << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    # Importing torch and transformers, or reading a task, makes many objects and no garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def limit_kernel_caches() -> None:
    """Keep few of oneDNN's kernels, since predicting compiles new ones for each shape of a batch.

    The limits hold for the whole process. So a program that has imported torch itself, and may
    have models of its own, is left alone.
    """
    if "torch" not in sys.modules:
        for name, capacity in _KERNEL_CACHES.items():
            os.environ.setdefault(name, capacity)


def use_huge_pages() -> None:
    """Make torch ask for huge pages, which pay only in a job with gigabytes of tensors."""
    if fast_cpu.enabled():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def release() -> None:
    """Hand freed memory back to the system, since blocks of ever new sizes fragment the heap."""
    if _GLIBC and fast_cpu.enabled():
        _GLIBC.malloc_trim(0)
