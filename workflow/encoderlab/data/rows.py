"""Rows between reading and labelling, and the ledger that accounts for them."""

from typing import Literal

from encoderlab.files import Record
from encoderlab.text.spans import Span

Reason = Literal["empty_text", "duplicate", "no_target", "target_not_in_text", "merged"]


class Row(Record):
    file: str
    line: int
    text: str
    targets: list[str] = []
    spans: list[Span] | None = None  # where the file gives positions itself

    def dropped(self, reason: Reason) -> "Dropped":
        return Dropped(**dict(self), reason=reason)


class Dropped(Row):
    reason: Reason


class FileRead(Record):
    name: str
    sha256: str
    rows: int
