"""A row is a file's line before labelling, and a ledger accounts for every row."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from encoderlab.config.schema import SplitName
from encoderlab.files import Record
from encoderlab.text.examples import IF_PRESENT, Answer, Example, Input

Reason = Literal[
    "empty_text",
    "duplicate",
    "no_target",
    "target_not_in_text",
    "merged",
    "no_label",
    "unknown_label",
    "answer_not_in_text",
    "not_selected",
    "bad_row",
    "correction",
]
Splits = dict[SplitName, list[Example]]


class _Located(Record):
    file: str
    line: int


class Placement(Record):
    """A task's own columns may say in which split a row belongs, and with which other rows."""

    split: Annotated[SplitName | None, IF_PRESENT] = None
    group: Annotated[str | None, IF_PRESENT] = None
    picked: Annotated[bool | None, IF_PRESENT] = None  # for being hard, so it is never scored


class PlacedExample(Example, Placement):
    """An example keeps its row's placement until it is split."""

    model_config = Answer.model_config


class Row(Answer, Input, Placement, _Located):
    model_config = Answer.model_config

    id: Annotated[str | None, IF_PRESENT] = None
    targets: list[str] = []  # where the file gives no positions
    left_out: Annotated[Reason | None, Field(exclude=True)] = None  # by its reader, with no answer

    def dropped(self, reason: Reason) -> "Dropped":
        return Dropped(**dict(self), reason=reason)


class Dropped(Row):
    reason: Reason

    @property
    def is_unanswered(self) -> bool:
        """Tell whether it lacks only an answer, and is not marked as dev or test."""
        return self.reason in ("no_label", "no_target") and self.split in (None, "train")


class FileRead(Record):
    name: str
    sha256: str
    rows: int
    notes: list[str] = Field(default=[], exclude_if=lambda notes: not notes)  # on what is not read
    guesses: dict[str, str] = Field(default={}, exclude_if=lambda guesses: not guesses)
    conflicting_rows: int = Field(default=0, exclude_if=lambda count: not count)  # as in DataFile


class Ledger(Record):
    """A ledger lists the files that record the kept and dropped rows of one group of inputs."""

    splits: list[SplitName]  # that are cut from those rows
    files: Path
    rows: Path
    examples: Path
    dropped: list[Path]

    def dropped_rows(self) -> list[Dropped]:
        return [row for path in self.dropped for row in Dropped.read_all(path)]
