"""Read a file of another system's answers as the predictions for a task's test split.

The file may follow the split that the pipeline wrote, or the user's own file that it came from.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data.labelling import in_one_spelling, normalise_label, respelled
from encoderlab.errors import InputError
from encoderlab.external.gold import Gold, GoldLine, read_whole
from encoderlab.external.prediction_files import PredictionFile
from encoderlab.external.reading_keys import ReadingKeys
from encoderlab.io.data_file import DataFile
from encoderlab.io.roles import Roles
from encoderlab.text.examples import Answer, Example, SavedPrediction

_NAMED_FIELDS = ("label", "labels", "tags")  # of an answer or a span; a task's `labels` rename them
# `score` has one option for roles that differ only in their usual column.
_OPTIONS = {"labels": "label", "score": "label", "context": "text", "upos": "tags"}


class SourceFile(NamedTuple):
    """The test split was read from this file, which may have further rows and its own ids."""

    file: DataFile
    lines: list[int]  # of each test example


class _Reference(NamedTuple):
    """The rows of the answers may follow this gold."""

    gold: Gold
    places: list[int]  # of each test example among its lines
    names: dict[str, str]  # the task's name of each normalised label in it


class ExternalAnswers:
    def __init__(
        self, task: ReadingKeys, test: Path, shown: Path, train: Path, source: SourceFile | None
    ) -> None:
        """Prepare to read answers to the split at `test`, which users find at `shown`."""
        self._task, self._kind, self._source = task, kinds.get(task.kind), source
        self._test, self._shown, self.examples = test, shown, Example.read_all(test)
        examples = [*self.examples, *Example.read_all(train)]
        by_label = {name: one for one in reversed(examples) for name in one.label_names}
        self._of_each_label = [examples[0], *by_label.values()]
        self._labels = list(dict.fromkeys((task.labels or {}).values()))
        if not self._kind.token_level and "labels" in self._kind.task_keys:
            self._labels = list(by_label)  # so that none is taken for the mark of a missing one

    def read(self, file: DataFile, column: str | None) -> tuple[list[SavedPrediction], list[str]]:
        """Return an answer for each test example in the task's spelling, and notes on the match.

        If the file follows no gold, the error is about the one with the closest number of rows.
        """
        if in_own_format := self._kind.read_answer_file(file, self.examples):
            return in_own_format
        lines = read_whole(file, Roles(exact=True, bare="answers"))[1]
        known = list(map(in_one_spelling, self._of_each_label))
        errors = {}
        for reference in self._references(file, lines, column):
            try:
                matched = PredictionFile(reference.gold, file, column, None, known)
                found = matched.answers()
            except InputError as error:
                errors[abs(len(reference.gold.lines) - len(lines))] = error
            else:
                notes = [f"{file} answers {reference.gold.title}", *matched.notes]
                return self._predictions(reference, found), notes
        raise errors[min(errors)]

    def _predictions(self, reference: _Reference, found: list[Answer]) -> list[SavedPrediction]:
        by_place = dict(zip(reference.gold.examples, found, strict=True))
        tested = [by_place[at] for at in reference.places]
        answers = zip(self.examples, self._spelled(tested, reference.names), strict=True)
        return [SavedPrediction(id=example.id, **answer.answer) for example, answer in answers]

    def _references(
        self, file: DataFile, lines: list[GoldLine], column: str | None
    ) -> Iterator[_Reference]:
        """Yield the golds to try, but none that would match by order a file that has ids."""
        cells = {cell for line in lines for cell in line.cells.values() if isinstance(cell, str)}
        ids = (example.id for example in self.examples if "id" not in self._task.columns)
        if cells.isdisjoint(ids) and (own := self._own_reference(column)):
            yield own
            if file.member == own.gold.file.member and file.path.samefile(own.gold.file.path):
                return
            if own.places != list(range(len(own.gold.lines))):
                yield _only_tested(own)
            has_ids = "id" in self._task.columns and any("id" in line.cells for line in lines)
            if not has_ids and cells.isdisjoint(example.text for example in self.examples):
                return
        test = DataFile(self._test, language=self._task.language, encoding="utf-8", format="jsonl")
        prepared = self._gold(test, {}, None, {"labels": self._labels})
        prepared.title = str(self._shown)
        yield _Reference(prepared, list(range(len(self.examples))), {})

    def _gold(
        self, file: DataFile, columns: dict[str, str], column: str | None, keys: dict[str, Any]
    ) -> Gold:
        names = read_whole(file, Roles(mapped=columns, exact=True))[0].columns
        given = Roles(self._kind.shapes, columns).match(names) or columns
        given = {_OPTIONS.get(role, role): name for role, name in given.items()}
        same = {"kind", "label_columns", "separator", "decimal", "percent"}
        own = self._task.model_dump(include=same)
        return Gold(file, given, column, keys | own)

    def _own_reference(self, column: str | None) -> _Reference | None:
        """Return the user's own file as a gold, if it gives every test example as it is tested."""
        task, labels = self._task, self._task.labels or {}
        names = {normalise_label(name): name for name in labels.values()}
        renamed = {normalise_label(given): name for given, name in labels.items()}
        if not self._source or any(names.get(key, name) != name for key, name in renamed.items()):
            return None  # With labels that swap names, an answer could mean either.
        columns = {role: x for role, x in task.columns.items() if role not in PLACING_ROLES}
        keys = {"labels": list(labels), "offsets": task.offsets}
        try:
            gold = self._gold(self._source.file, columns, column, keys)
        except InputError:
            return None
        by_line = {gold.lines[at].number: at for at in gold.examples}
        if not by_line.keys() >= set(self._source.lines):
            return None
        places = [by_line[line] for line in self._source.lines]
        theirs = [gold.examples[at] for at in places]
        answers = self._spelled(theirs, names | renamed)
        for ours, example, answer in zip(self.examples, theirs, answers, strict=True):
            if ours.answer != answer.answer or (
                self._kind.token_level and ours.text != example.text
            ):
                return None
        return _Reference(gold, places, names | renamed)

    def _spelled(self, answers: Sequence[Answer], names: dict[str, str]) -> list[Answer]:
        dumps = (Answer(**answer.answer).model_dump() for answer in answers)
        return respelled([Answer(**_renamed(own, names)) for own in dumps], self._of_each_label)


def _only_tested(whole: _Reference) -> _Reference:
    """Return a gold without the rows that were dropped or went to other splits."""
    gold = whole.gold.part(whole.places)
    gold.title = f"the tested part of {gold.file}"
    return _Reference(gold, list(gold.examples), whole.names)


def _renamed(value: Any, names: dict[str, str], field: str = "") -> Any:
    match value:
        case dict():
            return {key: _renamed(item, names, key) for key, item in value.items()}
        case list():
            return [_renamed(item, names, field) for item in value]
        case str() if field in _NAMED_FIELDS:
            return names.get(normalise_label(value), value)
    return value
