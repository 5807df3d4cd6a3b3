"""Every reader yields these records: a row's named cells, or the reason why it is malformed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

NOT_ANNOTATED = "(not annotated)"  # a cell that nobody has labelled, as against one without spans


class Cells(NamedTuple):
    line: int  # on which the row starts
    cells: list[tuple[str, Any]]
    member: str = ""  # the row's own file, if a folder is read


class Malformed(NamedTuple):
    line: int
    problem: str
    member: str = ""

    def within(self, file: object) -> str:
        place = f"{file}/{self.member}" if self.member else f"{file}, line {self.line}"
        return f"{place}: {self.problem}."


Parsed = Iterator[Cells | Malformed]


def as_text(value: Any) -> Any:
    """Convert a Parquet or Excel value to the string that a CSV would hold, such as 7.0 to "7"."""
    match value:
        case None | str() | bool():
            return value
        case list():
            return [as_text(item) for item in value]
        case dict():
            return {key: as_text(item) for key, item in value.items()}
        case float():
            return None if value != value else f"{value:.15g}"
        case bytes():
            return value.decode(errors="surrogateescape")
    return str(value)
