"""Read files of documents and of queries, in any format."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from encoderlab.data.cells import parsing
from encoderlab.errors import InputError, excerpt
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.headers import NAMES
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.roles import Roles, listed, plain
from encoderlab.retrieval.documents import Document, Documents, GivenDocuments
from encoderlab.text.units import nfc, without_surrogates

_OTHER_NAMES = ("contents", "document", "abstract", "content", "body", "内容", "nội dung")
# The usual names of the columns in a file of documents, the most likely first.
DOCUMENT_NAMES = {
    "id": ["id", "corpus id", "doc id", "docid", "document id", "docno", "pid"],
    "title": ["title"],
    "text": ["text", *NAMES["passage"], *NAMES["answers"], *_OTHER_NAMES],
}
_QUERY_NAMES = {"id": ["id", "query id", "qid"], "text": ["text", *NAMES["question"]]}


def tidy(cell: Any, role: str) -> str:
    """Return a cell as a text in NFC without the space around it, or raise a ValueError."""
    return nfc(parsing.string(cell, role)).strip()


def id_of_text(text: str) -> str:
    """Return the id of a document that has none, which outlives changes to the others.

    Texts that differ only in their white space are one document.
    """
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]


def documents(
    file: DataFile, columns: Mapping[str, str], by_text: bool = False, remedy: str = ""
) -> Iterator[Document]:
    """Yield a file's documents, each with its title before its text, as MTEB joins them.

    Without a column of ids, a document's id follows from its title and text. With `by_text` it
    always follows from its text alone, as that of a sheet's passage does.
    """
    remedy = remedy or "Name its columns under the task's 'document_columns'"
    for place, cells in _rows(file, DOCUMENT_NAMES, columns, remedy):
        text = f"{cells.get('title', '')} {cells['text']}".strip()
        if by_text:
            key = id_of_text(cells["text"] or text)
        else:
            key = cells["id"] if "id" in cells else id_of_text(text)
        if text and not key:
            raise InputError(f"{place}: the document has no id. Give it one.")
        yield Document(key, text, place, is_hashed=by_text or "id" not in cells)


def given_collection(given: GivenDocuments, columns: Mapping[str, str], language: str) -> Documents:
    """Return a temporary collection of the documents that a user has given."""
    if not len(collection := Documents.temporary(_given_documents(given, columns, language))):
        raise InputError("There is no document to search. Give some that have a text.")
    return collection


def _given_documents(
    given: GivenDocuments, columns: Mapping[str, str], language: str
) -> Iterator[Document]:
    if isinstance(given, str | PathLike):
        if (corpus := Path(given, "corpus.jsonl")).is_file():
            raise InputError(f"{fspath(given)} is a folder. Name its file of documents, {corpus}.")
        remedy = "Call that column text, or name it with --document-text"
        return documents(
            formats.named_file(fspath(given), language=language), columns, remedy=remedy
        )
    pairs = given.items() if isinstance(given, Mapping) else (("", text) for text in given)
    texts = ((str(key), _given_text(text)) for key, text in pairs)
    return (Document(key or id_of_text(x), x, "documents", is_hashed=not key) for key, x in texts)


def _given_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"A document is of type {type(text).__name__}. Pass a string.")
    return nfc(without_surrogates(text)).strip()


def queries(files: Sequence[DataFile]) -> dict[str, str]:
    """Return the text of each query in these files, by its id."""
    found, remedy = dict[str, str](), "Call its columns id and text"
    for file in files:
        for place, cells in _rows(file, _QUERY_NAMES, {}, remedy):
            if not cells.get("id"):
                raise InputError(f"{place}: the query has no id. {remedy}, and fill both.")
            if found.setdefault(cells["id"], cells["text"]) != cells["text"]:
                raise InputError(
                    f"{place}: an earlier query has the id {excerpt(cells['id'])} too, with "
                    "another text. Give each query its own id."
                )
    return found


def _rows(
    file: DataFile, usual: Mapping[str, list[str]], columns: Mapping[str, str], remedy: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place, and its cell of each role that it has."""
    names = dict(usual) | {role: [plain(name)] for role, name in columns.items()}
    expected = {name: role for role, own in names.items() for name in own if not name.isdigit()}
    file.streamed, shown = True, str(file)
    for row in formats.parse(file, Roles(mapped=columns, bare="texts", expected=expected)):
        if isinstance(row, Malformed):
            raise InputError(row.within(file))
        place, cells = f"{shown}, line {row.line}", {plain(x): cell for x, cell in row.cells}
        found = {role: x for role, own in names.items() for x in reversed(own) if x in cells}
        if len(cells) == 1 and not (columns or found):
            found = {"text": min(cells)}
        try:
            if lacking := [role for role in ["text", *columns] if role not in found]:
                theirs = listed(name for name, _ in row.cells)
                raise ValueError(f"no column of the {lacking[0]}; it has {theirs}. {remedy}")
            own = {role: tidy(cells[name], role) for role, name in found.items()}
        except ValueError as problem:
            raise InputError(f"{place}: {problem}.") from None
        if any(own.values()):
            yield place, own
