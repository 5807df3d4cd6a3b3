"""Whether this workflow is alive in this folder. Snakemake's locks outlast a killed one."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from encoderlab.errors import InputError
from encoderlab.pipeline import attempts, job_store
from encoderlab.pipeline.job_store import STATE
from encoderlab.pipeline.session import locks


class Presence(NamedTuple):
    """Lasts as long as it is kept."""

    lock: IO[bytes]
    alone: bool


def join() -> Presence:
    """Announce a Snakemake. If it is this workflow's only one, remove the locks of dead ones."""
    lock = _open()
    if alone := attempts.try_lock(lock, fcntl.LOCK_EX):
        locks.remove_ours()
    else:
        job_store.share()
    fcntl.lockf(lock, fcntl.LOCK_SH)
    return Presence(lock, alone)


def is_anyone_there() -> bool:
    with _open() as lock:
        return not attempts.try_lock(lock, fcntl.LOCK_EX)


@contextmanager
def undisturbed() -> Iterator[None]:
    with _open() as lock:
        if not attempts.try_lock(lock, fcntl.LOCK_EX) or attempts.any_running():
            raise InputError("A run is at work in this folder. Wait for its end, or stop it.")
        yield


def _open() -> IO[bytes]:
    STATE.mkdir(parents=True, exist_ok=True)
    return (STATE / "presence").open("a+b")
