"""Lock files against other processes, on this machine and on a cluster's other nodes.

A lock is the kernel's, so it ends with its process, however that dies. It is a POSIX lock, because
some cluster file systems keep the other kind, `flock`, within one node. A POSIX lock belongs to the
whole process, and ends when that closes any handle of the file.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_THREAD_LOCKS: dict[Path, threading.Lock] = {}


def lock(file: IO[bytes], shared: bool = False, wait: bool = True) -> bool:
    """Lock an open file until it is closed. Without `wait`, return False if another has it."""
    if sys.platform == "win32":  # The pipeline does not run there, so no other job competes.
        return True
    import fcntl

    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.lockf(file, mode if wait else mode | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        if wait:
            raise
        return False
    return True


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait until no other process or thread holds the lock file, and hold it during the block."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _THREAD_LOCKS.setdefault(path.resolve(), threading.Lock()), path.open("a+b") as file:
        lock(file)
        yield
