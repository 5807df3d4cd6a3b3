"""Snakemake's locks on a folder's files, which every workflow in that folder shares.

They do not say whose they are, and Snakemake deletes all of them when a run ends. So this workflow
signs its own with a line that is no job's file, and deletes no others.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from encoderlab.pipeline.job_store import STATE

FOLDER = Path(".snakemake/locks")
_OWN_STATE = f"{STATE.as_posix()}/".encode()
_JOB_OUTPUT = re.compile(rb"results/(work|runs)/.+-[0-9a-f]{10}/")


def sign_from_now_on() -> None:
    """Make the Snakemake of this process sign its locks, and release only those."""
    import snakemake.workflow
    from snakemake.persistence.file import FilePersistence

    signature = f"{STATE.as_posix()}/locked-by-{uuid4().hex}"

    class SignedLocks(FilePersistence):  # type: ignore[misc]
        def _write_locks(self, lock_type: str, keys: Iterable[str]) -> None:
            if paths := list(keys):
                FOLDER.mkdir(parents=True, exist_ok=True)  # another workflow's end removes it
                super()._write_locks(lock_type, [signature, *paths])

        def _delete_locks(self) -> None:
            for path, lines in _locks():
                if signature.encode() in lines:
                    path.unlink(missing_ok=True)

        def cleanup_locks(self) -> None:
            """Delete every workflow's locks, as `--unlock` asks."""
            super()._delete_locks()

    snakemake.workflow.FilePersistence = SignedLocks


def remove_ours() -> None:
    """Delete this workflow's locks. The caller knows that none of its runs is alive.

    An unsigned lock is ours if it names the clock, or a job's folder among the outputs.
    """
    for path, lines in _locks():
        writes_jobs = path.name.endswith(".output.lock") and any(map(_JOB_OUTPUT.match, lines))
        if writes_jobs or any(line.startswith(_OWN_STATE) for line in lines):
            path.unlink(missing_ok=True)


def _locks() -> Iterator[tuple[Path, list[bytes]]]:
    for path in list(FOLDER.glob("*.lock")):
        with suppress(OSError):  # it was released meanwhile, or is another user's
            yield path, path.read_bytes().splitlines()
