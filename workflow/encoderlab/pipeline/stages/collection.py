"""The jobs that gather the documents of a retrieval task, and encode them shard by shard."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import FILE_KEYS, FileKeys, Layers, Precision, Schedule
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.io.data_file import DataFile
from encoderlab.methods.base import EncoderUse
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import InputFile, checkpoint_inputs, pinned, receipts
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.retrieval import documents, judgements, reading
from encoderlab.retrieval.audit import COUNTS
from encoderlab.retrieval.retriever import INDEX, VECTORS


class Sheet(FileKeys):
    """Such a file may have a passage beside each question, and is read by its task's keys."""

    file: InputFile
    columns: dict[str, str]

    def passages(self, language: str) -> Iterator[documents.Document]:
        keys = self.model_dump(include={*FILE_KEYS})
        file = DataFile(self.file.verified(), self.file.member, language, **keys)
        return judgements.passages(file, self.columns)


class GatherDocuments(Job):
    RULE = "gather_documents"
    AREA = "results/work/documents"
    OUTPUTS = (documents.DOCUMENTS, COUNTS)

    files: list[InputFile] = []
    columns: dict[str, str] = {}
    sheets: list[Sheet] = []
    language: str
    encoding: str | None = None

    @property
    def all_files(self) -> list[InputFile]:
        return [*self.files, *(sheet.file for sheet in self.sheets)]

    def inputs(self) -> Inputs:
        return {"downloads": receipts(self.all_files)}

    def run(self) -> None:
        counts = documents.write(self.output, self._documents())
        if not counts.kept:
            first = self.all_files[0]
            raise InputError(f"{first.whole_path} has no document. Check the file and its columns.")
        counts.write(self.folder / COUNTS)

    def _documents(self) -> Iterator[documents.Document]:
        """Yield all documents. Sheets name their passages by text, and then so do all files."""
        passages = (one for sheet in self.sheets for one in sheet.passages(self.language))
        first = list(islice(passages, 1))
        for one in self.files:
            file = DataFile.beside(one.verified(), one.member, self.language, self.encoding)
            yield from reading.documents(file, self.columns, by_text=bool(first))
        yield from chain(first, passages)


class EncodeDocuments(Job):
    """Encode one shard of a collection with an encoder as it is. `prune` may delete its folder."""

    RULE = "encode_documents"
    AREA = Encode.AREA
    OUTPUTS = (INDEX, VECTORS)

    documents: Path
    number: int
    count: int  # of all shards
    checkpoint: EncoderFiles
    reading: InputSettings
    document_prompt: str | None = None
    precision: Precision = "auto"

    def inputs(self) -> Inputs:
        return {"documents": [self.documents], "encoder": checkpoint_inputs(self.checkpoint)}

    def work(self, site: Site) -> demands.Work:
        seconds = demands.ENCODING * demands.megabytes(self.documents) / self.count
        return demands.transformer_work(site, 3000, seconds)

    def is_stale(self) -> bool:
        return self.is_finished() and not self.is_by_this_code()  # It may tokenize otherwise.

    def run(self) -> None:
        from encoderlab.methods.retrieval import dense

        settings = NetworkSettings(
            name=self.name,
            reading=self.reading,
            seed=0,
            schedule=Schedule(precision=self.precision),
            input="transformer",
            checkpoint=pinned(self.checkpoint),
            layers=Layers(frozen=True),
        )
        use = EncoderUse(per_text=True, searches=True, document_prompt=self.document_prompt)
        collection = documents.Documents(self.documents)
        rows = collection.shard(self.number, self.count)
        dense.build(settings, use).encode_shard(collection, rows, self.folder, self.name)


class Collection(Record):
    """A model searches these documents, whose vectors may come from jobs of their own."""

    documents: Path
    shards: list[EncodeDocuments] = []

    def needs(self) -> list[Path]:
        return [self.documents, *(job.output for job in self.shards)]

    @property
    def encoded(self) -> list[Path]:
        return [job.folder for job in self.shards]
