"""A lock file keeps two processes off one job, and records how the last attempt ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from encoderlab import file_locks
from encoderlab.pipeline.job import Job
from encoderlab.pipeline.job_store import STATE
from encoderlab.progress import say
from encoderlab.stopping import Stopped

State = Literal["finished", "running", "failed", "stopped", "pending"]
_FOLDER = STATE / "attempts"


@contextmanager
def attempt(job: Job) -> Iterator[bool]:
    """Lock a job, and yield False if the process that held the lock has finished it."""
    _path(job).parent.mkdir(parents=True, exist_ok=True)
    with _path(job).open("a+b", buffering=0) as file:
        if waited := not file_locks.lock(file, wait=False):
            say(f"{job.name}: waiting for another process that works on it")
            file_locks.lock(file)
        _record(file, b"failed")
        try:
            yield not (waited and job.is_finished())
        except Stopped:
            _record(file, b"stopped")
            raise
        _record(file, b"")


def state(job: Job) -> State:
    """Return whether a job is running or finished, or else how its last attempt ended."""
    path = _path(job)
    if path.is_file() and _is_held(path):
        return "running"
    if job.is_finished():
        return "finished"
    if not (path.is_file() and (ending := path.read_text())):
        return "pending"
    return "stopped" if ending == "stopped" else "failed"


def any_running() -> bool:
    """Return whether any job is running in this folder."""
    paths = (path for path in _FOLDER.rglob("*.txt") if path.is_file() and path.stat().st_size)
    return any(map(_is_held, paths))


def _path(job: Job) -> Path:
    return _FOLDER / job.RULE / f"{job.wildcard}.txt"


def _is_held(path: Path) -> bool:
    with path.open("rb") as file:
        return not file_locks.lock(file, shared=True, wait=False)


def _record(file: IO[bytes], ending: bytes) -> None:
    file.truncate(0)
    file.write(ending)
