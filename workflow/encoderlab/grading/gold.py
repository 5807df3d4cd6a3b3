"""Read the labelled file that another system's predictions are scored against."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from encoderlab import kinds
from encoderlab.data import labelling, reading
from encoderlab.data.labelling import normalise_label
from encoderlab.data.rows import Row
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.cells import Malformed
from encoderlab.io.decoding import DataFile
from encoderlab.io.headers import PREDICTED, AnyColumns
from encoderlab.io.roles import listed, plain
from encoderlab.io.survey import Survey, by_name, survey_rows
from encoderlab.kinds import detection
from encoderlab.kinds.detection import DetectedColumns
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
        """Read the gold. `column` is that of the predictions, which may be in this file too."""
        found, self.lines = read_whole(file, AnyColumns(given.values(), exact=True))
        if not self.lines:
            raise InputError(f"{file} has no rows. Give a file with texts and their answers.")
        self.file, self.detected = file, _detect(found, given, column)
        self.answer_column = self.column(self.detected.answer)
        self.kind_name = detection.KINDS[self.detected.answer]
        self.kind = kinds.get(self.kind_name)
        columns = self.detected.columns
        texts = found.columns[columns.get("text") or columns["tokens"]]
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
        say(f"{file}: {len(self.examples):,} examples, from {listed(columns.values())}")
        if left := len(self.lines) - len(self.examples):
            say(f"{file}: {left:,} rows have no label or lack their target, and are left out")

    def column(self, role: str) -> str:
        return plain(self.detected.columns.get(role, role))

    def _example(self, line: Line) -> Example | None:
        values = {role: line.cells.get(self.column(role)) for role in self.detected.columns}
        fields = self.kind.read(values, self.language, self.detected.separators)
        if isinstance(labelled := self._labeller(Row(file="", line=0, **fields)), str):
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
    """Normalise an answer's label or aspects, so that case and form do not count."""
    if answer.aspects is not None:
        aspects: dict[str, str | None] = {}
        for name, polarity in answer.aspects.items():  # the first holds, as in a task
            aspects.setdefault(normalise_label(name), polarity and normalise_label(polarity))
        return answer.model_copy(update={"aspects": aspects})
    return answer.model_copy(update={"label": answer.label and normalise_label(answer.label)})


def _detect(found: Survey, given: Mapping[str, str], column: str | None) -> DetectedColumns:
    """Detect the gold's columns. The predictions' `column` is taken only if no other can be."""

    def without(name: str) -> DetectedColumns | None:
        kept = {
            own: values
            for own, values in found.columns.items()
            if plain(own) in map(plain, given.values())
            or not (PREDICTED.search(plain(own)) or plain(own) == name)
        }
        return detection.guess(found._replace(columns=kept), given) if kept else None

    with suppress(InputError):
        if column and (detected := without(plain(column))):
            return detected
    if detected := without(""):
        return detected
    raise InputError(
        f"No column of {found.file} looks like answers; it has {listed(found.columns)}. "
        "Name one with --target or --label."
    )
