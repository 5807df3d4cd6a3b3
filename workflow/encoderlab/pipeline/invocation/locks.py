"""Know whether a run is alive in this folder, and clear the locks that a killed one has left.

Snakemake's locks are plain lists of files, which outlast a kill. So each run also holds a lock of
the kernel's, which ends with its process.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from encoderlab import file_locks
from encoderlab.errors import InputError
from encoderlab.pipeline import attempts, job_store
from encoderlab.pipeline.job import NamedJob
from encoderlab.pipeline.job_store import STATE
from encoderlab.pipeline.stages import STAGES

SNAKEMAKE_LOCKS = Path(".snakemake/locks")
_HASHED_OUTPUT = re.compile(r"results/(work|runs)/.+-[0-9a-f]{10}/")


def register_run() -> IO[bytes]:
    """Mark this run as alive while the returned file is open. A lone run clears stale locks."""
    lock = _open()
    if file_locks.lock(lock, wait=False):
        _delete_stale_locks()
    else:
        job_store.keep_existing.set()
    file_locks.lock(lock, shared=True)
    return lock


def is_any_run_alive() -> bool:
    """Return whether a Snakemake is running this workflow in this folder."""
    with _open() as lock:
        return not file_locks.lock(lock, wait=False)


@contextmanager
def exclude_runs() -> Iterator[None]:
    """Keep runs from starting during the block, and refuse if one is at work."""
    with _open() as lock:
        if not file_locks.lock(lock, wait=False) or attempts.any_running():
            raise InputError("A run is at work in this folder. Wait for its end, or stop it.")
        yield


def _open() -> IO[bytes]:
    STATE.mkdir(parents=True, exist_ok=True)
    return (STATE / "presence").open("a+b")


def _delete_stale_locks() -> None:
    """Delete each Snakemake lock that lists one of encoderlab's state files or job outputs."""
    for path in list(SNAKEMAKE_LOCKS.glob("*.lock")):
        with suppress(OSError):  # it was released meanwhile, or is another user's
            lines = os.fsdecode(path.read_bytes()).splitlines()
            has_our_output = path.name.endswith(".output.lock") and (
                any(map(_HASHED_OUTPUT.match, lines)) or not set(lines).isdisjoint(_fixed_outputs())
            )
            if has_our_output or any(line.startswith(f"{STATE}/") for line in lines):
                path.unlink()


def _fixed_outputs() -> Iterator[str]:
    """Yield the first output of each job with fixed paths that was ever planned here."""
    for rule, stage in STAGES.items():
        if issubclass(stage, NamedJob):
            for path in (job_store.JOBS / rule).rglob("*.json"):
                yield stage.patterns()[0].format(key=json.loads(path.read_bytes())["name"])
