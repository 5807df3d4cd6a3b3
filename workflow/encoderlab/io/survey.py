"""Sample the rows of a file whose columns the config does not declare."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.archives import split_member
from encoderlab.io.cells import Cells, Malformed
from encoderlab.io.decoding import DataFile
from encoderlab.io.headers import NAMES, AnyColumns
from encoderlab.io.roles import plain

MAX_PROBLEMS_SHOWN = 50
ROWS_SAMPLED, CHARACTERS_SAMPLED = 2000, 2_000_000


class Survey(NamedTuple):
    file: DataFile
    columns: dict[str, list[Any]]  # the first rows' values, under each name as it was typed
    rows: int
    problems: list[str]  # the first few only

    def find(self, name: str) -> str | None:
        return next((column for column in self.columns if plain(column) == plain(name)), None)

    def named(self, role: str) -> str | None:
        return next(filter(None, map(self.find, NAMES[role])), None)


def named_file(path: str, language: str | None) -> DataFile:
    """Return the file at a command-line path. An unknown language allows GB18030 (Chinese)."""
    name, member = split_member(path)
    if not Path(name).is_file():
        raise InputError(f"There is no file {name}. Correct the path.")
    return DataFile(Path(name), language or "zh", member)


def survey(file: DataFile, roles: AnyColumns) -> Survey:
    return survey_rows(file, formats.parse(file, roles))


def survey_rows(file: DataFile, parsed_rows: Iterable[Cells | Malformed]) -> Survey:
    sample: list[dict[str, Any]] = []
    problems: list[str] = []
    rows = size = 0
    for parsed in parsed_rows:
        rows += 1
        if isinstance(parsed, Malformed):
            problems += [parsed.within(file)][: MAX_PROBLEMS_SHOWN - len(problems)]
        elif len(sample) < ROWS_SAMPLED and size < CHARACTERS_SAMPLED:
            sample.append(by_name(parsed))
            size += len(repr(parsed.cells))
    if problems and not sample:
        raise InputError("\n".join(problems))
    names = {plain(name): name for row in reversed(sample) for name in row if name.strip()}
    plainly = [{plain(name): value for name, value in row.items()} for row in sample]
    columns = {name.strip(): [row.get(key) for row in plainly] for key, name in names.items()}
    return Survey(file, columns, rows, problems)


def by_name(row: Cells) -> dict[str, Any]:
    """Return a row's cells by column name. If two columns share a name, the first is kept."""
    found: dict[str, Any] = {}
    for name, value in row.cells:
        found.setdefault(name, value)
    return found
