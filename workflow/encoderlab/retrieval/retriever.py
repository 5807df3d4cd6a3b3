"""Every model for retrieval has documents to search, which are saved beside it with their index."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.retrieval.documents import DOCUMENTS, Documents
from encoderlab.scoring.ranking import ranked
from encoderlab.text.examples import Prediction

INDEX = "index.json"
VECTORS = "vectors.npy"  # in the folder of an encoded shard
NO_DOCUMENTS = (
    "This model has no documents, since an export holds none. Name a file of them with "
    "--documents, or in Python call `search_in` first."
)


class IndexSummary(Record):
    documents: int
    cut: int = 0  # the documents of which the model has read only the start
    seq_len: int | None = None  # at which they were cut
    files: list[str] = []  # that hold the index, beside this summary


class Retriever(ABC):
    """A retriever ranks the documents of one collection, and can be given another."""

    documents: Documents | None = None

    @abstractmethod
    def index(self, documents: Documents, encoded: Sequence[Path] = ()) -> None:
        """Search these documents from now on. `encoded` are any folders with their vectors."""

    @abstractmethod
    def write_index(self, folder: Path) -> IndexSummary: ...

    @abstractmethod
    def read_index(self, folder: Path, summary: IndexSummary) -> None: ...

    def save_documents(self, folder: Path) -> None:
        """Put any documents and their index into a saved model's folder, in place of others."""
        if self.documents is not None:
            earlier = IndexSummary.read(folder / INDEX).files if (folder / INDEX).is_file() else []
            summary = self.write_index(folder)
            self.documents.save(folder / DOCUMENTS)
            summary.write(folder / INDEX)
            for name in {*earlier} - {*summary.files}:
                files.remove(folder / name)

    def open_documents(self, folder: Path) -> None:
        if (folder / INDEX).is_file():
            self.documents = Documents(folder / DOCUMENTS)
            self.read_index(folder, IndexSummary.read(folder / INDEX))

    def searched(self) -> Documents:
        if self.documents is None:
            raise InputError(NO_DOCUMENTS)
        return self.documents

    def rankings(self, found: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> list[Prediction]:
        """Return a prediction for each query, from the rows of its documents and their scores."""
        pairs = [(rows.tolist(), scores.tolist()) for rows, scores in found]
        ids = self.searched().ids({row for rows, _ in pairs for row in rows})
        each = ({ids[x]: shortened(score) for x, score in zip(*own, strict=True)} for own in pairs)
        return [Prediction(documents=ranked(scores)) for scores in each]


def shortened(score: float) -> float:
    """Return a score with the digits that 32 bits can tell apart."""
    return float(f"{score:.7g}")
