"""Keep passages on disk: in Parquet pieces that jobs can share out, or as gzipped JSON Lines."""

import gzip
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

from encoderlab import files
from encoderlab.corpora.words import batches

BATCHES_PER_PIECE = 32


def write_pieces(passages: Iterable[str], folder: Path) -> tuple[int, int]:
    """Write the passages as numbered Parquet files. Return their number, and the bytes of text."""
    import pyarrow.parquet  # slow to import

    schema = pyarrow.schema([("text", pyarrow.large_string())])
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    remaining, count, size = batches(passages), 0, 0
    for count, first in enumerate(remaining, 1):
        with (
            files.replacing(folder / f"{count - 1:05}.parquet") as scratch,
            pyarrow.parquet.ParquetWriter(scratch, schema, **options) as writer,
        ):
            for batch in chain([first], islice(remaining, BATCHES_PER_PIECE - 1)):
                writer.write_table(table := pyarrow.table([batch], schema=schema))
                size += table.nbytes
    return count, size


def read_part(pieces: Sequence[Path], part: int, parts: int) -> Iterator[str]:
    """Yield one of so many equal parts of the pieces. A part may start or end inside a piece."""
    import pyarrow.parquet  # slow to import

    start, end = (Fraction(len(pieces) * at, parts) for at in (part, part + 1))
    for index in range(math.floor(start), math.ceil(end)):
        with pyarrow.parquet.ParquetFile(pieces[index]) as piece:
            rows = piece.metadata.num_rows
            first, last = (max(0, math.floor((at - index) * rows)) for at in (start, end))
            read = piece.iter_batches(64, use_threads=False)
            yield from islice((x for batch in read for x in batch[0].to_pylist()), first, last)


def write_json_lines(passages: Iterable[str], path: Path) -> None:
    """Write a gzipped object for each passage. The same passages give the same bytes."""
    with (
        files.replacing(path) as scratch,
        scratch.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed,
    ):
        for batch in batches(passages):
            lines = (f'{{"text": {json.dumps(text, ensure_ascii=False)}}}\n' for text in batch)
            packed.write("".join(lines).encode())


def read_json_lines(path: Path) -> Iterator[str]:
    with gzip.open(path) as file:
        yield from (json.loads(line)["text"] for line in file)
