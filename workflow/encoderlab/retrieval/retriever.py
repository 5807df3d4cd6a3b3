"""Every model for retrieval has documents to search, which are saved beside it with their index."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.retrieval.documents import DOCUMENTS, Documents
from encoderlab.retrieval.own_documents import own_documents
from encoderlab.scoring.ranking import DEPTH, ranked
from encoderlab.text.examples import Input, Prediction

INDEX = "index.json"
NO_DOCUMENTS = (
    "This model has no documents, since an export holds none. Name a file of them with "
    "--documents, or in Python call `search_in` first."
)


class IndexSummary(Record):
    documents: int
    cut: int = 0  # the documents of which the model has read only the start
    seq_len: int | None = None  # at which they were cut
    files: list[str] = []  # that hold the index, beside this summary


class Hits(NamedTuple):
    """These are the best documents for one query, in any order."""

    rows: NDArray[Any]
    scores: NDArray[Any]
    truncated: bool = False  # The model has read only the query's start.


class Retriever(ABC):
    """A retriever ranks the documents of one collection, and can be given another."""

    documents: Documents | None = None

    @abstractmethod
    def index(self, documents: Documents, encoded: Sequence[Path] = ()) -> None:
        """Search these documents from now on. `encoded` are any folders with their vectors."""

    @abstractmethod
    def hits(self, queries: Sequence[str], depth: int) -> list[Hits]: ...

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

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        hidden = own_documents(inputs, documents := self.searched())
        found = self.hits([one.text for one in inputs], DEPTH + any(hidden)) if inputs else []
        ids = documents.ids({row for hits in found for row in hits.rows.tolist()})
        predictions = []
        for own, hits in zip(hidden, found, strict=True):
            pairs = zip(hits.rows.tolist(), hits.scores.tolist(), strict=True)
            scores = {ids[row]: shortened(score) for row, score in pairs if ids[row] != own}
            predictions.append(Prediction(documents=ranked(scores), truncated=hits.truncated))
        return predictions


def shortened(score: float) -> float:
    """Return a score with the digits that 32 bits can tell apart."""
    return float(f"{score:.7g}")
