"""A row is a file's line before labelling, and a ledger accounts for every row."""

from pathlib import Path
from typing import Literal

from encoderlab.config.schema import SplitName
from encoderlab.files import Record
from encoderlab.text.examples import Answer, Example, Input

Reason = Literal[
    "empty_text",
    "duplicate",
    "no_target",
    "target_not_in_text",
    "merged",
    "no_label",
    "unknown_label",
]
Splits = dict[SplitName, list[Example]]


class _Placed(Record):
    file: str
    line: int


class Row(Answer, Input, _Placed):
    model_config = Answer.model_config

    targets: list[str] = []  # where the file gives no positions

    def dropped(self, reason: Reason) -> "Dropped":
        return Dropped(**dict(self), reason=reason)


class Dropped(Row):
    reason: Reason


class FileRead(Record):
    name: str
    sha256: str
    rows: int


class Ledger(Record):
    """A ledger lists the files that record the kept and dropped rows of one group of inputs."""

    splits: list[SplitName]  # that are cut from those rows
    files: Path
    rows: Path
    examples: Path
    dropped: list[Path]

    def dropped_rows(self) -> list[Dropped]:
        return [row for path in self.dropped for row in Dropped.read_all(path)]
