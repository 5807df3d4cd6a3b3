"""One process at a time works on a job, and leaves word of how it ended.

The lock is the kernel's, so it ends with its process, however that dies. It is a POSIX lock,
because some cluster file systems keep the other kind within one node.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from encoderlab.pipeline.job import Job
from encoderlab.pipeline.job_store import STATE
from encoderlab.progress import say
from encoderlab.stopping import Stopped

State = Literal["finished", "running", "failed", "stopped", "pending"]
_FOLDER = STATE / "attempts"


@contextmanager
def attempt(job: Job) -> Iterator[bool]:
    """Yields whether there is work to do: the process that it waited for may have done it."""
    _path(job).parent.mkdir(parents=True, exist_ok=True)
    with _path(job).open("a+b", buffering=0) as note:
        if waited := not try_lock(note, fcntl.LOCK_EX):
            say(f"{job.name}: waiting for another process that works on it")
            fcntl.lockf(note, fcntl.LOCK_EX)
        _leave(note, b"failed")
        try:
            yield not (waited and job.is_finished())
        except Stopped:
            _leave(note, b"stopped")
            raise
        _leave(note, b"")


def state(job: Job) -> State:
    word = ""
    if _path(job).is_file():
        if _is_held(_path(job)):
            return "running"
        word = _path(job).read_text()
    if job.is_finished():
        return "finished"
    return "pending" if not word else "stopped" if word == "stopped" else "failed"


def any_running() -> bool:
    paths = (path for path in _FOLDER.rglob("*.txt") if path.stat().st_size)
    return any(map(_is_held, paths))


def try_lock(file: IO[bytes], mode: int) -> bool:
    try:
        fcntl.lockf(file, mode | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _path(job: Job) -> Path:
    return _FOLDER / job.RULE / f"{job.wildcard}.txt"


def _is_held(path: Path) -> bool:
    with path.open("rb") as note:
        return not try_lock(note, fcntl.LOCK_SH)


def _leave(note: IO[bytes], word: bytes) -> None:
    note.truncate(0)
    note.write(word)
