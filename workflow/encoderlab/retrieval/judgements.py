"""Turn rows that each judge one document for one query into a row for each query."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data.rows import Row
from encoderlab.errors import InputError, excerpt
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Cells
from encoderlab.io.roles import Roles
from encoderlab.retrieval.documents import Document
from encoderlab.retrieval.reading import id_of_text, tidy

_PAIRS = [("query_id", "corpus_id"), ("query", "corpus_id"), ("query", "text")]
SHAPES = [shape for pair in _PAIRS for shape in [(*pair, "score"), pair]]  # the columns of a row
HIGHEST_GRADE = 1000


def read(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a Row from the cell of each role, or raise a ValueError."""
    if "query_id" not in values:
        row = {"text": tidy(values["query"], "query")}
    elif key := tidy(values["query_id"], "query's id"):
        row = {"id": key, "text": ""}
    else:
        raise ValueError("the query's id is empty. Write it, or remove the row")
    if "corpus_id" in values:
        document = tidy(values["corpus_id"], "document's id")
    else:
        document = (text := tidy(values["text"], "text")) and id_of_text(text)
    grade = grade_of(values["score"]) if "score" in values else 1
    return row | ({"documents": {document: grade}} if document and grade is not None else {})


def grade_of(cell: Any) -> int | None:
    """Return a grade, or None for an empty cell. A grade below 0 counts as 0, as in trec_eval."""
    if not (typed := "" if cell is None else str(cell).strip().casefold()):
        return None
    number = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(typed, typed).removesuffix(".0")
    if (
        not (number.removeprefix("-").isdecimal() and len(number) < 9)
        or int(number) > HIGHEST_GRADE
    ):
        raise ValueError(
            f"the score is {excerpt(cell)}. Write a whole number up to {HIGHEST_GRADE:,}, which is "
            "0 for a document that is not relevant"
        )
    return max(0, int(number))


def passages(file: DataFile, columns: Mapping[str, str]) -> Iterator[Document]:
    """Yield any passages beside a file's questions. The task's own reading reports its bad rows."""
    roles = Roles(SHAPES, {role: x for role, x in columns.items() if role not in PLACING_ROLES})
    for row in formats.parse(file, roles):
        if isinstance(row, Cells) and row.left_out != "not_selected":
            with suppress(ValueError):
                if text := tidy(roles.values(row.cells).get("text"), "text"):
                    yield Document(id_of_text(text), text, is_hashed=True)


def by_query(rows: Sequence[Row], queries: Mapping[str, str]) -> list[Row]:
    """Give each query's first row its text and all its judgements, and mark the others as merged.

    A document that is judged twice keeps its higher grade.
    """
    found: list[Row] = []
    judged: dict[tuple[str | None, ...], dict[str, float]] = {}
    for row in rows:
        is_by_id = bool(row.id and not row.text and row.documents and not row.left_out)
        if is_by_id and row.id not in queries:
            remedy = "Add it there" if queries else "Name the file of queries under 'queries'"
            raise InputError(
                f"{row.file}, line {row.line}: the task's 'queries' have none with the id "
                f"{excerpt(row.id)}. {remedy}, or remove the row."
            )
        if row.left_out or not (row.documents and (is_by_id or row.text)):
            found.append(row)
        elif (key := (row.id if is_by_id else None, row.text, row.split)) in judged:
            for document, grade in row.documents.items():
                judged[key][document] = max(grade, judged[key].get(document, 0))
            found.append(Row(file=row.file, line=row.line, text="", left_out="merged"))
        else:
            judged[key] = dict(row.documents)
            text = queries[str(row.id)] if is_by_id else row.text
            found.append(row.model_copy(update={"text": text, "documents": judged[key]}))
    return found
