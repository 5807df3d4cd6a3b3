"""The job that reads a corpus's files, and the shards into which later jobs divide its text."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from encoderlab.files import Record
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import FetchCorpus, InputFile, piece_paths, receipts
from encoderlab.text.examples import Example

LISTING = FetchCorpus.OUTPUTS[0]  # says how many Parquet pieces lie beside it


class CorpusFile(Record):
    file: InputFile
    format: str
    column: str
    keys: dict[str, Any] = {}  # the corpus's other `FileKeys`


def read_files(
    parts: Sequence[CorpusFile], max_bytes: int | None, unread: Counter[str]
) -> Iterator[str]:
    """Yield the passages of some files, and count the rows that give none."""
    from encoderlab.corpora import reading

    each = (
        reading.passages(x.file.verified(), x.file.member, x.format, x.column, x.keys, unread)
        for x in parts
    )
    return reading.up_to(chain.from_iterable(each), max_bytes)


class Listing(Record):
    shards: int  # the number of pieces
    size: int  # bytes of text
    unread: dict[str, int]


class ReadCorpus(Job):
    """Read some of a corpus's files once, into pieces that many jobs can share out."""

    RULE = "read_corpus"
    AREA = "results/work/corpus-pieces"
    OUTPUTS = (LISTING,)

    files: list[CorpusFile]
    max_bytes: int | None = None

    def inputs(self) -> Inputs:
        return {"files": receipts([part.file for part in self.files])}

    def work(self, site: Site) -> Work:
        size = demands.megabytes(*(part.file.path for part in self.files))
        return Work(1000, 1, demands.READING * demands.TEXT_PER_FILE_BYTE * size)

    def is_stale(self) -> bool:
        return self.is_finished() and not all(map(Path.is_file, piece_paths(self.output)))

    def run(self) -> None:
        from encoderlab.corpora import storage

        unread = Counter[str]()
        passages = read_files(self.files, self.max_bytes, unread)
        pieces, size = storage.write_pieces(passages, self.folder)
        Listing(shards=pieces, size=size, unread=unread).write(self.output)


class Shard(Record):
    """A shard is one of the equal parts of the text that a job has written."""

    source: Path  # a listing of pieces, the cleaned text of a shard, or a task's training split
    part: int = 0
    parts: int = 1

    def passages(self) -> Iterator[str]:
        """Yield each line or document, in NFC and never empty."""
        from encoderlab.corpora import reading, storage

        if self.source.suffix == ".gz":
            return storage.read_json_lines(self.source)
        if self.source.name == LISTING:
            texts = storage.read_part(piece_paths(self.source), self.part, self.parts)
        else:
            texts = (x.text + "\n" + (x.text_pair or "") for x in Example.read_all(self.source))
        return reading.normalised(texts)

    def unread(self) -> dict[str, int]:
        """Count the rows that gave no passage. The first part of a text counts them for all."""
        return {} if self.part else dict(self._listing().get("unread", {}))

    def megabytes(self) -> float:
        on_disk = demands.TEXT_PER_FILE_BYTE * demands.megabytes(self.source)
        return float(self._listing().get("size", on_disk * 1e6)) / 1e6 / self.parts

    def _listing(self) -> dict[str, Any]:
        is_listed = self.source.name == LISTING and self.source.is_file()
        return dict(json.loads(self.source.read_bytes())) if is_listed else {}


def sources(shards: Sequence[Shard]) -> list[Path]:
    return list(dict.fromkeys(shard.source for shard in shards))


def passages_of(shards: Sequence[Shard]) -> Iterator[str]:
    return chain.from_iterable(shard.passages() for shard in shards)


def excluding(passages: Iterator[str], splits: Sequence[Path]) -> Iterator[str]:
    """Leave out the passages that hold texts of these splits."""
    if not splits:
        return passages
    from encoderlab.corpora import contamination

    return contamination.without(passages, [x for path in splits for x in Example.read_all(path)])
