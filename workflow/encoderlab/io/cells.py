"""What every format yields: the named cells of a row, or what is wrong with it."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Cells(NamedTuple):
    line: int  # on which the row starts
    cells: list[tuple[str, Any]]


class Malformed(NamedTuple):
    line: int
    problem: str

    def within(self, file: object) -> str:
        return f"{file}, line {self.line}: {self.problem}."


Parsed = Iterator[Cells | Malformed]


def as_typed(value: Any) -> Any:
    """A typed file's value as a text file would give it: 7.0 is "7"."""
    match value:
        case None | str() | bool():
            return value
        case list():
            return [as_typed(item) for item in value]
        case dict():
            return {key: as_typed(item) for key, item in value.items()}
        case float():
            return None if value != value else f"{value:.15g}"
        case bytes():
            return value.decode(errors="surrogateescape")
    return str(value)
