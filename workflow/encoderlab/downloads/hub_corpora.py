"""A Hub data set's text, copied to disk shard by shard so that later jobs need no network."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from encoderlab import files
from encoderlab.downloads import hub_datasets
from encoderlab.downloads.retry import resumed
from encoderlab.files import Record
from encoderlab.pipeline.stages.pretrain_jobs import FetchCorpus
from encoderlab.progress import say

BYTES_PER_SHARD = 64_000_000
PROGRESS = "progress.json"

Shard = tuple[list[str], dict[str, Any] | None]  # passages, and the stream's position after them


class Copied(Record):
    shards: int = 0
    size: int = 0  # bytes of text
    sha256: str = ""  # chained over the passages
    position: dict[str, Any] | None = None  # in the stream, until it is read to its end


def fetch_corpus(job: FetchCorpus) -> None:
    marker, done = job.folder / PROGRESS, _progress(job)
    for shard, position in _shards(job):
        with files.replacing(_path(job, done.shards)) as scratch:
            pd.DataFrame({"text": shard}).to_parquet(scratch, compression="zstd")
        done = Copied(
            shards=done.shards + 1,
            size=done.size + sum(len(passage.encode()) for passage in shard),
            sha256=_chained(done.sha256, shard),
            position=position,
        )
        if position:
            done.write(marker)
        say(f"{job.dataset}: {done.size / 1e6:,.0f} MB of text fetched")
    done.write(job.output)
    marker.unlink(missing_ok=True)


def restore(job: FetchCorpus) -> Copied:
    """The shards are side files, fetched again if they were deleted."""
    with FileLock(job.folder / ".lock"):
        if not _is_whole(job, Copied.read(job.output)):
            fetch_corpus(job)
    return Copied.read(job.output)


def passages(job: FetchCorpus) -> Iterator[str]:
    for index in range(restore(job).shards):
        yield from pd.read_parquet(_path(job, index))["text"]


def _path(job: FetchCorpus, index: int) -> Path:
    return job.folder / f"{index:05}.parquet"


def _progress(job: FetchCorpus) -> Copied:
    """Return how far the copy has come. If one of its shards is gone, it starts again."""
    marker = job.folder / PROGRESS
    done = Copied.read(marker) if marker.is_file() else Copied()
    return done if _is_whole(job, done) else Copied()


def _is_whole(job: FetchCorpus, copied: Copied) -> bool:
    return all(_path(job, index).is_file() for index in range(copied.shards))


def _chained(digest: str, shard: list[str]) -> str:
    for passage in shard:
        digest = hashlib.sha256((digest + passage).encode()).hexdigest()
    return digest


def _shards(job: FetchCorpus) -> Iterator[Shard]:
    """Yield the shards that are still to come. After a failure, go on from the last one saved."""
    try:
        yield from resumed(job.dataset, lambda: _stream(job, _progress(job)))
    except Exception as error:  # datasets passes on the errors of every library under it
        keys = "its name, 'subset' and 'column'"
        raise hub_datasets.unreadable(job.dataset, error, keys) from error


def _stream(job: FetchCorpus, done: Copied) -> Iterator[Shard]:
    """Yield the shards after those that are `done`. The last has no position."""
    shard: list[str] = []
    size = start = done.size
    with hub_datasets.opened(job.dataset, job.subset, job.folder) as builder:
        rows = builder.as_streaming_dataset("train").select_columns(job.column)
        if done.position:
            rows.load_state_dict(done.position)
        for passage in filter(None, (row[job.column] for row in rows)):
            size += len(passage.encode())
            if job.max_bytes and size > job.max_bytes:
                break
            shard.append(passage)
            if size - start >= BYTES_PER_SHARD:
                yield shard, rows.state_dict()
                shard, start = [], size
    yield shard, None
