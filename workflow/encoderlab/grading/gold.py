"""The labelled file that another system's predictions are graded against."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from encoderlab import kinds
from encoderlab.data import labelling, reading
from encoderlab.data.rows import Row
from encoderlab.data.spelling import normalise_label
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.cells import Malformed
from encoderlab.io.decoding import DataFile
from encoderlab.io.headers import PREDICTED, AnyColumns
from encoderlab.io.roles import listed, plain
from encoderlab.io.survey import Survey, by_name, survey_rows
from encoderlab.kinds import detection
from encoderlab.progress import say
from encoderlab.text.examples import Answer, Example

A = TypeVar("A", bound=Answer)


class Line(NamedTuple):
    number: int
    cells: dict[str, Any]  # by plain name


class Gold:
    def __init__(
        self, file: DataFile, given: Mapping[str, str], language: str | None, column: str | None
    ) -> None:
        """`column` is that of the predictions, which may be in this file too."""
        found, self.lines = read_whole(file, AnyColumns(given.values(), exact=True))
        if not self.lines:
            raise InputError(f"{file} has no rows. Give a file with texts and their answers.")
        self.file, self.guess = file, _guess(found, given, column)
        self.kind_name = detection.KINDS[self.guess.answer]
        self.kind = kinds.get(self.kind_name)
        texts = found.columns[self.guess.columns.get("text") or self.guess.columns["tokens"]]
        self.language = language or detection.language(detection.strings(texts))
        settings = labelling.LabellingSettings(language=self.language, keep_empty=True)
        self._labeller, problems = self.kind.labeller(settings), []
        self.examples: dict[int, Example] = {}  # by their place in `lines`
        for at, line in enumerate(self.lines):
            try:
                if example := self._example(line):
                    self.examples[at] = example
            except ValueError as problem:
                problems.append(Malformed(line.number, str(problem)).within(file))
        if problems or not self.examples:
            raise reading.refusal(problems or [f"{file} has no labelled row."])
        say(f"{file}: {len(self.examples):,} examples, from {listed(self.guess.columns.values())}")
        if left := len(self.lines) - len(self.examples):
            say(f"{file}: {left:,} rows have no label or lack their target, and are left out")

    def column(self, role: str) -> str:
        return plain(self.guess.columns.get(role, role))

    def _example(self, line: Line) -> Example | None:
        values = {role: line.cells.get(self.column(role)) for role in self.guess.columns}
        row = Row(file="", line=0, **self.kind.read(values, self.language, self.guess.separators))
        if isinstance(labelled := self._labeller(row), str):
            return None
        return in_one_spelling(next(labelling.examples_of([labelled])))


def read_whole(file: DataFile, roles: AnyColumns) -> tuple[Survey, list[Line]]:
    rows = list(formats.parse(file, roles))
    if problems := [row.within(file) for row in rows if isinstance(row, Malformed)]:
        raise reading.refusal(problems)
    good = (row for row in rows if not isinstance(row, Malformed))
    lines = [Line(row.line, {plain(k): v for k, v in by_name(row).items()}) for row in good]
    return survey_rows(file, rows), lines


def in_one_spelling(answer: A) -> A:
    """Labels and aspects that differ only in case or form are one, as in a task."""
    if answer.aspects is not None:
        aspects = {
            normalise_label(name): p and normalise_label(p) for name, p in answer.aspects.items()
        }
        return answer.model_copy(update={"aspects": aspects})
    return answer.model_copy(update={"label": answer.label and normalise_label(answer.label)})


def _guess(
    found: Survey, given: Mapping[str, str], column: str | None
) -> detection.DetectedColumns:
    """A column of predictions is not the gold. `column` may be, if nothing else can."""

    def without(name: str) -> detection.DetectedColumns | None:
        kept = {
            own: values
            for own, values in found.columns.items()
            if plain(own) in map(plain, given.values())
            or not (PREDICTED.search(plain(own)) or plain(own) == name)
        }
        return detection.guess(found._replace(columns=kept), given) if kept else None

    with suppress(InputError):
        if column and (guess := without(plain(column))):
            return guess
    if guess := without(""):
        return guess
    raise InputError(
        f"No column of {found.file} looks like answers; it has {listed(found.columns)}. "
        "Name one with --target or --label."
    )
