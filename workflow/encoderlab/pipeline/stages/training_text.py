"""The unlabelled text that vectors, a tokenizer or an encoder learn from."""

import json
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from encoderlab import files
from encoderlab.files import Record
from encoderlab.pipeline.job import slug
from encoderlab.pipeline.resources.demands import TEXT_PER_FILE_BYTE, megabytes
from encoderlab.pipeline.stages.downloading import FetchCorpus, InputFile, receipts
from encoderlab.text.examples import Example


class CorpusFile(Record):
    file: InputFile
    format: str
    column: str


class CorpusText(Record):
    files: list[CorpusFile] = []
    dataset: str | None = None
    subset: str | None = None
    column: str
    max_bytes: int | None = None

    def download(self) -> FetchCorpus | None:
        if not self.dataset:
            return None
        return FetchCorpus(name=slug(self.dataset), **self.model_dump(exclude={"files"}))

    def passages(self) -> Iterator[str]:
        import pandas as pd

        from encoderlab.data.corpora import passages

        parts = (passages(part.file.verified(), part.format, part.column) for part in self.files)
        if download := self.download():
            parts = (iter(pd.read_parquet(shard)["text"]) for shard in download.shards())
        size = 0
        for passage in chain.from_iterable(parts):
            size += len(passage.encode())
            if self.max_bytes and size > self.max_bytes:
                return
            yield passage


class TrainingText(Record):
    task: Path | None = None  # a training split
    corpora: list[CorpusText] = []

    def files(self) -> list[InputFile]:
        return [part.file for corpus in self.corpora for part in corpus.files]

    def downloads(self) -> list[FetchCorpus]:
        return [job for corpus in self.corpora if (job := corpus.download())]

    def needs(self) -> list[Path]:
        fetched = [job.output for job in self.downloads()]
        return [*([self.task] if self.task else []), *receipts(self.files()), *fetched]

    def passages(self) -> Iterator[str]:
        """Yield each line or document, in NFC and never empty."""
        examples = Example.read_all(self.task) if self.task else []
        texts = (example.text + "\n" + (example.text_pair or "") for example in examples)
        found = chain(texts, *(corpus.passages() for corpus in self.corpora))
        return (unicodedata.normalize("NFC", p.strip()) for p in found if p.strip())

    def checksums(self) -> dict[str, str]:
        """Return a checksum of each source of the text, as it was planned or fetched."""
        found = {"task": files.sha256(self.task)} if self.task and self.task.is_file() else {}
        for file in self.files():
            found[file.name] = file.fetch.pin if file.fetch else str(file.sha256)
        for job in filter(FetchCorpus.is_finished, self.downloads()):
            found[job.dataset] = json.loads(job.output.read_bytes())["sha256"]
        return found

    def megabytes(self) -> float:
        """Estimate the size of the text, which may be compressed on disk."""
        shards = [path for job in self.downloads() for path in job.folder.glob("*.parquet")]
        paths = [*filter(None, [self.task]), *(file.path for file in self.files()), *shards]
        return TEXT_PER_FILE_BYTE * megabytes(*paths)
