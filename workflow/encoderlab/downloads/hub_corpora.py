"""Copy a Hub data set's text to disk shard by shard, so that later jobs need no network."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from encoderlab import files
from encoderlab.downloads import hub_datasets
from encoderlab.downloads.retry import stream_with_retries
from encoderlab.files import Record
from encoderlab.progress import say

BYTES_PER_SHARD = 64_000_000
PROGRESS = "progress.json"

Shard = tuple[list[str], dict[str, Any] | None]  # passages, and the stream's position after them


class Copied(Record):
    shards: int = 0
    size: int = 0  # bytes of text
    sha256: str = ""  # chained over the passages
    position: dict[str, Any] | None = None  # in the stream, until it is read to its end


class HubCorpus(NamedTuple):
    dataset: str
    subset: str | None
    column: str
    max_bytes: int | None
    folder: Path  # for its shards


def fetch_corpus(corpus: HubCorpus) -> Copied:
    """Copy the text into its folder, going on from the last shard that an earlier call saved."""
    marker, done = corpus.folder / PROGRESS, _progress(corpus)
    for shard, position in _shards(corpus):
        with files.replacing(_path(corpus, done.shards)) as scratch:
            pd.DataFrame({"text": shard}).to_parquet(scratch, compression="zstd")
        size, digest = done.size, done.sha256
        for passage in shard:
            size += len(passage.encode())
            digest = hashlib.sha256((digest + passage).encode()).hexdigest()
        done = Copied(shards=done.shards + 1, size=size, sha256=digest, position=position)
        if position:
            done.write(marker)
        say(f"{corpus.dataset}: {done.size / 1e6:,.0f} MB of text fetched")
    marker.unlink(missing_ok=True)
    return done


def _path(corpus: HubCorpus, index: int) -> Path:
    return corpus.folder / f"{index:05}.parquet"


def _progress(corpus: HubCorpus) -> Copied:
    """Return how far the copy has come. If one of its shards is gone, it starts again."""
    marker = corpus.folder / PROGRESS
    done = Copied.read(marker) if marker.is_file() else Copied()
    is_whole = all(_path(corpus, index).is_file() for index in range(done.shards))
    return done if is_whole else Copied()


def _shards(corpus: HubCorpus) -> Iterator[Shard]:
    """Yield the shards that are still to come. After a failure, go on from the last one saved."""
    with hub_datasets.explaining_errors(corpus.dataset, "its name, 'subset' and 'column'"):
        yield from stream_with_retries(corpus.dataset, lambda: _stream(corpus, _progress(corpus)))


def _stream(corpus: HubCorpus, done: Copied) -> Iterator[Shard]:
    """Yield each remaining shard with the stream state to resume from; None for the last."""
    shard: list[str] = []
    size = start = done.size
    with hub_datasets.opened(corpus.dataset, corpus.subset, corpus.folder) as builder:
        rows = builder.as_streaming_dataset("train").select_columns(corpus.column)
        if done.position:
            rows.load_state_dict(done.position)
        for passage in filter(None, (row[corpus.column] for row in rows)):
            size += len(passage.encode())
            if corpus.max_bytes and size > corpus.max_bytes:
                break
            shard.append(passage)
            if size - start >= BYTES_PER_SHARD:
                yield shard, rows.state_dict()
                shard, start = [], size
    yield shard, None
