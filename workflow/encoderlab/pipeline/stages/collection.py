"""The jobs that gather the documents of a retrieval task, and encode them shard by shard."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import FILE_KEYS, FileKeys, Layers, Precision, Schedule
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record, link, sha256
from encoderlab.io.data_file import DataFile
from encoderlab.methods.base import EncoderUse
from encoderlab.methods.fitting import Searched
from encoderlab.methods.networks import NetworkMethod
from encoderlab.models.base import DESCRIPTION
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.pipeline.job import Inputs, Job, short_hash
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import InputFile, checkpoint_inputs, pinned, receipts
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.retrieval import documents, judgements, reading
from encoderlab.retrieval.audit import COUNTS
from encoderlab.retrieval.retriever import INDEX
from encoderlab.retrieval.vector_index import VECTORS, DenseRetriever
from encoderlab.runs.provenance import source_digest
from encoderlab.runs.results import DOCUMENTS_AREA, model_folder

BYTES_PER_SHARD = 32_000_000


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
    AREA = DOCUMENTS_AREA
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


class ChosenModel(Record):
    """This is the model that a run has chosen for one seed."""

    name: Annotated[str, UNKEYED]
    selection: Path
    seed: int

    @property
    def folder(self) -> Path:
        return model_folder(self.selection.parent, self.seed)


class EncodeDocuments(Job):
    """Encode one shard of a collection. `prune` may delete its folder."""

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
    model: ChosenModel | None = None  # that encodes them, instead of the encoder as it is

    def inputs(self) -> Inputs:
        chosen = [self.model.selection] if self.model else []
        encoder = [*checkpoint_inputs(self.checkpoint), *chosen]
        return {"documents": [self.documents], "encoder": encoder}

    def work(self, site: Site) -> demands.Work:
        seconds = demands.ENCODING * demands.megabytes(self.documents) / self.count
        return demands.transformer_work(site, 3000, seconds)

    def is_stale(self) -> bool:
        return self.is_finished() and not self.is_by_this_code()  # It may tokenize otherwise.

    def run(self) -> None:
        """Encode the shard, unless the same model has done so as the winner of another grid."""
        collection = documents.Documents(self.documents)
        rows = collection.shard(self.number, self.count)
        if not self.model:
            self._untuned().encode_shard(collection, rows, self.folder, self.name)
            return
        saved = [sha256(self.model.folder / name) for name in NetworkMethod.SAVED_FILES]
        digest = short_hash([self.changed(model=None).digest, saved, source_digest()])
        shared = self.folder.with_name(f"shard{self.number + 1}-{digest}")
        if not (shared / INDEX).is_file():
            self._saved(self.model.folder).encode_shard(collection, rows, shared, self.name)
        for name in reversed(self.OUTPUTS):
            link(shared / name, self.folder / name)

    def _saved(self, folder: Path) -> DenseRetriever:
        config = NetworkConfig.read(folder / DESCRIPTION).adapted_to(self.reading, self.checkpoint)
        model = NetworkMethod.load(config.model_dump(), folder, Path(), None)
        assert isinstance(model, DenseRetriever)
        return model

    def _untuned(self) -> DenseRetriever:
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
        return dense.build(settings, use)


class Collection(Record):
    """A model searches these documents, whose vectors may come from jobs of their own."""

    documents: Path
    shards: list[EncodeDocuments] = []
    indexed_later: bool = False  # A trial leaves them to an `Index`, which only the winner gets.

    def needs(self) -> list[Path]:
        return [self.documents, *(job.output for job in self.shards)]

    def opened(self) -> Searched:
        encoded = [job.folder for job in self.shards]
        return Searched(documents.Documents(self.documents), encoded, self.indexed_later)

    @property
    def megabytes_read(self) -> float:
        """Return the size of the texts that a model reads in its own job."""
        size = 0 if self.shards else demands.megabytes(self.documents)
        return min(size, BYTES_PER_SHARD / 1e6) if self.indexed_later else size

    def lexical_work(self) -> demands.Work:
        """Return the work of building BM25's index, which is held in memory."""
        size = self.megabytes_read
        return demands.Work(1000 + round(8 * size), 1, demands.HEAD_EPOCH * size)
