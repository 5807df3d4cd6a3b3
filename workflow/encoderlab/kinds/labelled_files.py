"""Read a labelled file into rows. The pipeline, `init`, `score` and `read` all do so here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data.cells import parsing
from encoderlab.data.reading import ReadingSettings, read_input
from encoderlab.data.rows import Row
from encoderlab.data.splits.split_names import name_splits, split_named
from encoderlab.errors import InputError, Undecided, excerpt
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Cells, Malformed
from encoderlab.io.roles import Roles, plain
from encoderlab.kinds.base import Kind

MAX_PROBLEMS = 100_000


class _Unread(NamedTuple):
    """A row's cells wait like this until the whole file is known."""

    line: int
    member: str
    values: dict[str, Any]  # by role


def read_file(
    file: DataFile,
    settings: ReadingSettings,
    fields: Mapping[str, str] | None = None,
    name: str | None = None,
    shown: str | None = None,
) -> tuple[list[Row], list[str]]:
    """Return a file's good rows, and a message for each bad one.

    `fields` are cells that its path supplies. Rows call the file `name`, and messages `shown`.
    """
    shapes, columns = kinds.get(settings.kind).roles(settings)
    placing = [role for role in PLACING_ROLES if role in settings.columns]
    shapes = [(*shape, *placing) for shape in ([("text",)] if settings.text_only else shapes)]
    roles = Roles(shapes, columns, fields or {})
    return read_rows(file, formats.parse(file, roles), roles, settings, name, shown)


def read_rows(
    file: DataFile,
    parsed: Iterable[Cells | Malformed],
    roles: Roles,
    settings: ReadingSettings,
    name: str | None = None,
    shown: str | None = None,
) -> tuple[list[Row], list[str]]:
    """Read the whole file first, since all its rows show how its tags and offsets are meant."""
    kind, shown, name = kinds.get(settings.kind), shown or str(file), name or file.path.name
    read: list[Row | Malformed | _Unread] = []
    splits: defaultdict[str, list[Any]] = defaultdict(list)  # columns that may name splits
    bad, is_first = 0, True
    try:
        for row in parsed:
            read.append(own := _taken(row, roles, settings, name))
            if (bad := bad + isinstance(own, Malformed)) >= MAX_PROBLEMS:
                raise InputError(f"{shown}: the rest of it was not read.")
            for key, cell in row.cells if isinstance(row, Cells) and type(own) is _Unread else []:
                if key in splits or (is_first and split_named(cell)):
                    splits[key].append(cell)
            is_first &= type(own) is not _Unread
        values = [row.values for row in read if isinstance(row, _Unread)]
        file.guesses |= kind.guesses(values, settings)
        of_tool = {"may_be_utf16": bool(file.tool and file.tool.counts_utf16)}
        file.notes += kind.standardise(values, settings.model_copy(update=of_tool))
    except (InputError, ValueError) as error:
        whole = f"{shown}: {error}." if isinstance(error, ValueError) else str(error)
        file.choices += error.choices if isinstance(error, Undecided) else []
        return [], [*(x.within(shown) for x in read if isinstance(x, Malformed)), whole]
    for key in splits if "split" not in settings.columns else []:
        if name_splits(splits[key]) and plain(key) not in map(plain, roles.mapped.values()):
            file.notes.append(
                f"The data has its own splits, and columns.split does not name them: {key}"
            )
    rows = [_answered(x, kind, settings, name) if isinstance(x, _Unread) else x for x in read]
    file.conflicting_rows = sum(
        isinstance(unread, _Unread)
        and isinstance(row, Row)
        and kind.contradicts_itself(unread.values)
        for unread, row in zip(read, rows, strict=True)
    )
    problems = file.problems([row for row in rows if isinstance(row, Malformed)], len(rows), shown)
    return [
        row if isinstance(row, Row) else Row(file=name, line=row.line, text="", left_out="bad_row")
        for row in rows
        if isinstance(row, Row) or not problems
    ], problems[:MAX_PROBLEMS]


def _taken(
    row: Cells | Malformed, roles: Roles, settings: ReadingSettings, name: str
) -> Row | Malformed | _Unread:
    """Return a row's cell of each role. One that does not count keeps only any text."""
    if isinstance(row, Malformed):
        return row
    try:
        values = roles.values(row.cells)
        if not row.left_out:
            return _Unread(row.line, row.member, values)
        content = read_input(values, settings.language)
    except ValueError as problem:
        if not row.left_out:
            return Malformed(row.line, str(problem), row.member)
        content = {"text": ""}
    return Row(file=name, line=row.line, left_out=row.left_out, **content)


def _answered(row: _Unread, kind: Kind, settings: ReadingSettings, name: str) -> Row | Malformed:
    try:
        if settings.crawl and row.values.keys() & {"spans", "tokens", "answers"}:
            raise ValueError(
                f"cleaning would move this row's {kind.noun}s. Remove 'clean' from the task"
            )
        read = kind.read(row.values, settings.language, settings.separator)
        return Row(file=name, line=row.line, **read | _placement(row.values))
    except ValueError as problem:
        return Malformed(row.line, str(problem), row.member)


def _placement(values: dict[str, Any]) -> dict[str, Any]:
    cells = {x: parsing.string(values[x], x).strip() or None for x in PLACING_ROLES if x in values}
    if "split" in cells and not (split := split_named(cells["split"])):
        raise ValueError(f"its split is {excerpt(values['split'])}. Write train, dev or test")
    return cells | ({"split": split} if "split" in cells else {})
