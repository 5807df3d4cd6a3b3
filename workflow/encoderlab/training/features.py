"""The feature cache: a frozen encoder reads each window once, for all epochs, rates and seeds.

The cache is one array of (tokens, width) in the order of `equal_batches`. It grows under a
scratch name, is secured after each shard of batches, and takes its real name when it is complete.
"""

import os
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from filelock import FileLock

from encoderlab.files import Record
from encoderlab.models import devices, hub
from encoderlab.models.cutting import Window, windows_of
from encoderlab.models.transformer import FEATURE_TYPE, Transformer, equal_batches
from encoderlab.plan.model_jobs import Encode
from encoderlab.progress import Progress, say
from encoderlab.stopping import Stopped
from encoderlab.text.examples import Example

ARRAY = "features.f16"
MARKER = "progress.json"
BATCHES_PER_SHARD = 8


class Features(Record):
    windows: int
    tokens: int
    width: int
    precision: str


class Written(Record):
    origin: str
    batches: int


def encode(job: Encode) -> None:
    if not _written(job, _origin(job)):
        (job.folder / ARRAY).unlink(missing_ok=True)
    transformer = Transformer(hub.pinned(job.checkpoint), job.reading)
    windows = windows_of([transformer.cutter(e) for e in Example.read_all(job.examples)])
    attach(job, windows, transformer)
    Features(
        windows=len(windows),
        tokens=sum(len(window.ids) for window in windows),
        width=transformer.width,
        precision=devices.effective(job.precision),
    ).write(job.output)


def attach(job: Encode, windows: Sequence[Window], transformer: Transformer) -> None:
    """Point the windows of the job's examples at their features, encoding what is missing."""
    path, batches = job.folder / ARRAY, equal_batches(windows)
    tokens = sum(len(window.ids) for window in windows)
    size = tokens * transformer.width * FEATURE_TYPE().itemsize
    job.folder.mkdir(parents=True, exist_ok=True)
    if not _has_size(path, size):
        with FileLock(job.folder / ".lock"):  # several trials may miss it at once
            if not _has_size(path, size):
                _fill(job, batches, transformer).replace(path)
    if not tokens:
        return
    array = np.asarray(np.memmap(path, FEATURE_TYPE, "r", shape=(tokens, transformer.width)))
    start = 0
    for window in (window for batch in batches for window in batch):
        window.features = array[start : start + len(window.ids)]
        start += len(window.ids)


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


def _fill(job: Encode, batches: list[list[Window]], transformer: Transformer) -> Path:
    scratch, marker = job.folder / f"{ARRAY}.partial", job.folder / MARKER
    token_bytes = transformer.width * FEATURE_TYPE().itemsize
    starts = [0, *accumulate(len(batch) * len(batch[0].ids) for batch in batches)]
    origin = _origin(job)
    done = _written(job, origin) if scratch.is_file() else 0
    if done:
        say(f"{job.name}: resuming after {starts[done]:,} tokens")
    _ = transformer.network  # a checkpoint that does not load leaves no file
    progress = Progress(job.name, starts[-1], starts[done])
    Written(origin=origin, batches=done).write(marker)
    with scratch.open("ab") as file:
        file.truncate(starts[done] * token_bytes)

        def secure() -> None:
            file.flush()
            os.fsync(file.fileno())
            Written(origin=origin, batches=done).write(marker)

        try:
            for batch in batches[done:]:
                file.write(transformer.features(batch, job.precision).tobytes())
                done += 1
                if done % BATCHES_PER_SHARD == 0 or done == len(batches):
                    secure()
                progress.advance(starts[done] - starts[done - 1])
        except Stopped:
            secure()
            raise
    progress.show(f"{starts[-1]:,} tokens encoded")
    return scratch


def _origin(job: Encode) -> str:
    """With the precision, so that a restart on other hardware does not mix two."""
    return f"{job.fingerprint()} {devices.effective(job.precision)}"


def _written(job: Encode, origin: str) -> int:
    """How many batches are safely on disk from this very origin."""
    written = Written.read(job.folder / MARKER) if (job.folder / MARKER).is_file() else None
    return written.batches if written and written.origin == origin else 0
