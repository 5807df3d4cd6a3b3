"""Read a task's unlabelled texts, and leave out those that would show a model a scored text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from encoderlab.corpora import contamination
from encoderlab.data.rows import Row
from encoderlab.data.splits.near_duplicates import MinHashIndex
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.paths import is_path
from encoderlab.io.roles import Roles, plain
from encoderlab.text.examples import Input
from encoderlab.text.units import UNSPACED_LANGUAGES

_NESTED = (".json", ".jsonl", ".ndjson", ".parquet")  # In these, a column may be a path.
_REMEDY = "Name the columns as the task's own files do"


def shapes(labelled: Sequence[tuple[str, ...]], has_pairs: bool) -> list[tuple[str, ...]]:
    """Return the columns that a row without an answer may have, from those of a labelled one."""
    if has_pairs:
        return [("text", "text_pair")]
    asks = any("question" in shape for shape in labelled)
    return [(x, "question") for x in ("text", "context")] if asks else [("tokens",), ("text",)]


def read(
    file: DataFile, columns: Mapping[str, str], shapes: Sequence[tuple[str, ...]]
) -> Iterator[Row]:
    """Yield each row's text or pair, from the task's `columns` or those with the usual names.

    A file may lack the column of groups.
    """
    group = plain(columns.get("group", ""))
    columns = {role: column for role, column in columns.items() if role != "group"}
    named, usual = Roles(shapes, columns), Roles(shapes, remedy=_REMEDY)
    expected = {plain(name): role for role, name in columns.items()}
    paths = [name for name in columns.values() if is_path(name) and file.suffix in _NESTED]
    for row in formats.parse(file, Roles(bare="texts", expected=expected, paths=paths)):
        if isinstance(row, Malformed):
            if "bad-rows" not in file.allow:
                raise InputError(row.within(file))
            continue
        if row.left_out == "not_selected":
            continue
        roles = named if named.match(name for name, _ in row.cells) else usual
        try:
            text, *second = (_as_text(x, file.language) for x in roles.values(row.cells).values())
        except ValueError as problem:
            raise InputError(Malformed(row.line, str(problem)).within(file)) from None
        others: dict[str, Any] = dict(zip(shapes[0][1:], second, strict=True))
        cells = (str(cell).strip() for name, cell in row.cells if cell and plain(name) == group)
        others["group"] = next(cells, None) if group else None
        yield Row(file=file.path.name, line=row.line, text=text, **others)


def _as_text(cell: object, language: str | None) -> str:
    """Return a cell's text, or its tokens joined."""
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return Input.of_tokens(cell, language in UNSPACED_LANGUAGES).text
    if isinstance(cell, list | dict):
        raise ValueError(f"its text is neither a string nor a list of tokens. {_REMEDY}")
    return "" if cell is None else str(cell)


def unlike_scored(
    inputs: Sequence[Input], scored: Sequence[Input], train: Sequence[Input]
) -> list[Input]:
    """Return the inputs that are no twin of a scored one, and hold none of its texts.

    One text of a pair may be in train as well, as a fixed question is. It then gives nothing away.
    """
    if not (inputs and scored):
        return list(inputs)
    wholes = {one.whole_text for one in scored}
    twins = MinHashIndex(sorted(wholes)).query([one.whole_text for one in inputs])
    wholes |= {found.text for found in twins}
    texts = list(dict.fromkeys(text for one in inputs for text in _texts(one)))
    safe = {*contamination.without(texts, scored), *(x for one in train for x in _texts(one))}
    return [one for one in inputs if one.whole_text not in wholes and safe >= {*_texts(one)}]


def _texts(one: Input) -> list[str]:
    return [one.text, *filter(None, [one.text_pair])]
