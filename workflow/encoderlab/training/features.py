"""The feature cache: a frozen encoder reads each window once, for all epochs, rates and seeds.

The cache is one array of (tokens, width) in the order of `equal_batches`. It grows by whole
shards of batches under a scratch name, and takes its real name when it is complete.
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
from encoderlab.text.examples import Example

ARRAY = "features.f16"
BATCHES_PER_SHARD = 8


class Features(Record):
    windows: int
    tokens: int
    width: int
    precision: str


def encode(job: Encode) -> None:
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
    # Named for the precision, so that a restart on other hardware does not mix two.
    scratch = job.folder / f"{ARRAY}.{devices.effective(job.precision)}.partial"
    token_bytes = transformer.width * FEATURE_TYPE().itemsize
    starts = [0, *accumulate(len(batch) * len(batch[0].ids) for batch in batches)]
    written = scratch.stat().st_size // token_bytes if scratch.is_file() else 0
    first = max(at for at in range(0, len(starts), BATCHES_PER_SHARD) if starts[at] <= written)
    if first:
        say(f"{job.name}: resuming after {starts[first]:,} tokens")
    _ = transformer.network  # a checkpoint that does not load leaves no file
    progress = Progress(job.name, starts[-1], starts[first])
    with scratch.open("ab") as file:
        file.truncate(starts[first] * token_bytes)
        for done, batch in enumerate(batches[first:], first + 1):
            file.write(transformer.features(batch, job.precision).tobytes())
            if done % BATCHES_PER_SHARD == 0 or done == len(batches):
                file.flush()
                os.fsync(file.fileno())
            progress.advance(starts[done] - starts[done - 1])
    progress.show(f"{starts[-1]:,} tokens encoded")
    return scratch
