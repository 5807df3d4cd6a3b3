"""Rows between reading and labelling, and the ledger that accounts for them."""

from typing import Literal

from encoderlab.files import Record
from encoderlab.text.examples import Answer, Input

Reason = Literal[
    "empty_text",
    "duplicate",
    "no_target",
    "target_not_in_text",
    "merged",
    "no_label",
    "unknown_label",
]


class _Placed(Record):
    file: str
    line: int


class Row(Answer, Input, _Placed):
    targets: list[str] = []  # where the file gives no positions

    def dropped(self, reason: Reason) -> "Dropped":
        return Dropped(**dict(self), reason=reason)


class Dropped(Row):
    reason: Reason


class FileRead(Record):
    name: str
    sha256: str
    rows: int
