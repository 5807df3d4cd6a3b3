"""Keep a collection of documents in one SQLite file, which gives any of them without the others."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain, starmap
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

from encoderlab import files
from encoderlab.errors import InputError, excerpt
from encoderlab.files import Record
from encoderlab.text.examples import Answer
from encoderlab.text.units import has_units

DOCUMENTS = "documents.sqlite"
_ADDING = "INSERT OR IGNORE INTO documents VALUES (?, ?, ?)"
_TEXT_OF = "SELECT text FROM documents WHERE id = ?"

# A user gives a file, a mapping from ids to texts, or plain texts.
GivenDocuments = str | PathLike[str] | Iterable[str] | Mapping[str, str]


class Document(NamedTuple):
    id: str
    text: str  # after any title
    place: str = ""  # its file and line, for messages
    is_hashed: bool = False  # Its id follows from its text, so one with the same id is a repeat.


class DocumentCounts(Record):
    rows: int
    empty: int
    repeated: int  # with the id and the text of an earlier one

    @property
    def kept(self) -> int:
        return self.rows - self.empty - self.repeated


def write(path: Path, documents: Iterable[Document]) -> DocumentCounts:
    with files.replacing(path) as scratch, closing(sqlite3.connect(scratch)) as database:
        return _fill(database, documents)


def _fill(database: sqlite3.Connection, documents: Iterable[Document]) -> DocumentCounts:
    """Write a collection, in which the documents have the rows 0, 1, 2 and so on."""
    read = empty = kept = 0
    database.execute("PRAGMA journal_mode = OFF")
    database.execute("CREATE TABLE documents (row INTEGER PRIMARY KEY, id TEXT UNIQUE, text)")
    for key, text, place, is_hashed in documents:
        read += 1
        if not has_units(text):
            empty += 1
        elif database.execute(_ADDING, (kept, key, text)).rowcount:
            kept += 1
        elif not (is_hashed or (text,) in database.execute(_TEXT_OF, [key])):
            raise InputError(
                f"{place}: an earlier document has the id {excerpt(key)} too, with another text. "
                "Give each document its own id."
            )
    database.commit()
    return DocumentCounts(rows=read, empty=empty, repeated=read - empty - kept)


class Documents:
    """A collection that has been written never changes, so any thread or node may read it."""

    def __init__(self, path: Path | None) -> None:
        """Open a collection. Without a path, SQLite makes an empty file that has no name."""
        self._path = path
        address = f"{path.resolve().as_uri()}?mode=ro&immutable=1" if path else ""
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)

    @classmethod
    def temporary(cls, documents: Iterable[Document]) -> Self:
        """Return a collection that leaves nothing on disk, however its process ends."""
        _fill((own := cls(None))._database, documents)
        return own

    def save(self, path: Path) -> None:
        if self._path:
            files.link(self._path, path)
        else:
            write(path, self)

    def __len__(self) -> int:
        [(last,)] = self._database.execute("SELECT max(row) FROM documents")
        return 0 if last is None else int(last) + 1

    def __iter__(self) -> Iterator[Document]:
        return self.at(range(len(self)))

    def at(self, rows: range) -> Iterator[Document]:
        query = "SELECT id, text FROM documents WHERE row >= ? AND row < ? AND row % ? = 0"
        found = self._database.execute(f"{query} ORDER BY row", (rows.start, rows.stop, rows.step))
        return (Document(*row) for row in found)

    def shard(self, number: int, count: int) -> range:
        """Return the rows of one of `count` shards, which follow each other."""
        return range(len(self) * number // count, len(self) * (number + 1) // count)

    def thinned(self, queries: Iterable[Answer], most: int) -> Self:
        """Return the documents that the queries judge, with an even sample of at most `most`."""
        if len(self) <= most:
            return self
        judged = self.texts(key for query in queries for key in query.documents or {})
        sample = self.at(range(0, len(self), len(self) // most + 1))
        return self.temporary(chain(starmap(Document, judged.items()), sample))

    def ids(self, rows: Iterable[int]) -> dict[int, str]:
        return dict(self._among("row", "id", rows))

    def texts(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the text of each of these documents that the collection has."""
        return dict(self._among("id", "text", ids))

    def present(self, ids: Iterable[str]) -> set[str]:
        return {key for key, _ in self._among("id", "row", ids)}

    def _among(self, key: str, value: str, wanted: Iterable[object]) -> sqlite3.Cursor:
        listed = f"{key} IN (SELECT value FROM json_each(?))"
        query = f"SELECT {key}, {value} FROM documents WHERE {listed} ORDER BY row"
        return self._database.execute(query, [json.dumps(list(wanted))])
