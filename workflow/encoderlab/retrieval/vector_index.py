"""Keep one vector for each document, and rank the documents by their dot product with a query's."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from encoderlab.models.network_config import NetworkConfig
from encoderlab.progress import Progress
from encoderlab.retrieval import search
from encoderlab.retrieval.documents import Documents
from encoderlab.retrieval.retriever import INDEX, Hits, IndexSummary, Retriever
from encoderlab.text.examples import Input, chunks

VECTORS = "vectors.npy"  # in the folder of an encoded shard
CHUNKS_AT_ONCE = 20  # Among more documents, a batch finds more of one length.


class Encoded(NamedTuple):
    vectors: search.Vectors
    truncated: list[bool]  # for each text


class DenseRetriever(Retriever):
    """A subclass only encodes texts, whether under torch or on ONNX Runtime."""

    description: NetworkConfig
    _shards: Sequence[search.Shard] = ()
    _cut = 0  # documents

    @abstractmethod
    def encode(self, texts: Sequence[str], are_documents: bool) -> Encoded:
        """Return a vector for each query or document. A text is cut at the model's length."""

    def encode_shard(
        self, documents: Documents, rows: range, folder: Path | None, name: str
    ) -> tuple[search.Shard, int]:
        """Return some documents' vectors, and how many were cut. Any folder keeps both."""
        progress, cut = Progress(name, len(rows)), []

        def blocks() -> Iterator[search.Vectors]:
            texts = (Input(text=one.text) for one in documents.at(rows))
            for chunk in chunks(texts, CHUNKS_AT_ONCE):
                vectors, truncated = self.encode([one.text for one in chunk], are_documents=True)
                cut.append(sum(truncated))
                yield vectors
                progress.advance(len(chunk))

        width = self.encode(["a"], are_documents=True).vectors.shape[1]  # The header comes first.
        shape = len(rows), width
        shard = search.Shard.written(folder / VECTORS if folder else None, blocks(), shape)
        if folder:
            IndexSummary(documents=len(rows), cut=sum(cut), files=[VECTORS]).write(folder / INDEX)
        return shard, sum(cut)

    def index(self, documents: Documents, encoded: Sequence[Path] = ()) -> None:
        found = [(search.Shard.at(x / VECTORS), IndexSummary.read(x / INDEX).cut) for x in encoded]
        found = found or [self.encode_shard(documents, range(len(documents)), None, "documents")]
        self.documents, self._shards = documents, [shard for shard, _ in found]
        self._cut = sum(cut for _, cut in found)

    def hits(self, queries: Sequence[str], depth: int) -> list[Hits]:
        vectors, truncated = self.encode(queries, are_documents=False)
        return list(map(Hits, *search.best(vectors, self._shards, depth), truncated))

    def write_index(self, folder: Path) -> IndexSummary:
        names = [f"vectors-{number}.npy" for number in range(len(self._shards))]
        for shard, name in zip(self._shards, names, strict=True):
            shard.save(folder / name)
        count, seq_len = len(self.searched()), self.description.reading.seq_len
        return IndexSummary(documents=count, cut=self._cut, seq_len=seq_len, files=names)

    def read_index(self, folder: Path, summary: IndexSummary) -> None:
        self._shards = [search.Shard.at(folder / name) for name in summary.files]
        self._cut = summary.cut
