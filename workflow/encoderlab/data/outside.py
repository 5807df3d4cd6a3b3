"""Gold and another system's predictions, read side by side from files of any format."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from encoderlab.catalogue.entries import Kind
from encoderlab.data import answers, formats, guessing, reading
from encoderlab.data.cells import Malformed
from encoderlab.data.decoding import DataFile
from encoderlab.data.headers import AnyColumns
from encoderlab.data.roles import listed, plain
from encoderlab.data.spelling import folded
from encoderlab.data.survey import Survey, by_name, described, survey
from encoderlab.errors import InputError, excerpt
from encoderlab.progress import say
from encoderlab.text.examples import Answer, Example
from encoderlab.text.mentions import of_targets, without_overlaps
from encoderlab.text.segmented import spaced
from encoderlab.text.spans import TARGET, Span
from encoderlab.text.units import UNSPACED_LANGUAGES

_PREDICTED = re.compile(r"\bpred|预测|dự đoán")
_OFFSETS = re.compile(r"\[?\s*[\[({]")

A = TypeVar("A", bound=Answer)


class Line(NamedTuple):
    number: int
    cells: dict[str, Any]  # by plain name


class Gold:
    def __init__(
        self, file: DataFile, given: Mapping[str, str], language: str | None, column: str | None
    ) -> None:
        """`column` is that of the predictions, which may be in this file too."""
        roles = AnyColumns(given.values(), exact=True)
        found, self._column = survey(file, roles), column
        for name in _predicted(found):
            if plain(name) not in map(plain, given.values()):
                del found.columns[name]
        if column and (own := found.find(column)) and plain(own) not in map(plain, given.values()):
            others = found._replace(columns={k: v for k, v in found.columns.items() if k != own})
            with suppress(InputError):
                found = others if others.columns and guessing.guess(others, given) else found
        if not found.columns or not (guess := guessing.guess(found, given)):
            raise InputError(
                f"No column of {file} looks like answers; it has {listed(found.columns)}. "
                "Name one with --target or --label."
            )
        self.file, self._guess = file, guess
        self.kind: Kind = guessing.KINDS[guess.answer]
        texts = found.columns[guess.columns.get("text") or guess.columns["tokens"]]
        self._language = language or guessing.language(guessing.strings(texts))
        self._lines, problems, self._examples = _lines(file, roles), [], {}
        for at, line in enumerate(self._lines):
            try:
                if example := self._example(line):
                    self._examples[at] = example
            except ValueError as problem:
                problems.append(described(file, Malformed(line.number, str(problem))))
        if problems or not self._examples:
            raise reading.refusal(problems or [f"{file} has no labelled row."])
        labels = {label for example in self.examples for label in example.labels}
        self._only_label = labels.pop() if len(labels) == 1 else TARGET
        left = len(self._lines) - len(self._examples)
        say(
            f"{file}: {len(self._examples):,} examples, read from {listed(guess.columns.values())}"
            + f"; {left:,} rows have no label or do not mention their target, and are left out"
            * bool(left)
        )

    @property
    def examples(self) -> list[Example]:
        return list(self._examples.values())

    def beside(self, file: DataFile) -> list[tuple[Example, Answer]]:
        """Each example with its prediction, matched by `id` where both have it, or by order."""
        roles = AnyColumns(filter(None, [self._column]), exact=True, bare=True)
        found, lines, problems = survey(file, roles), _lines(file, roles), []
        matched = self._matched(file, lines)
        name, role = self._answer_column(found, self._column)
        same = file.member == self.file.member and file.path.samefile(self.file.path)
        if same and name == self._guess.columns[self._guess.answer]:
            raise InputError(
                f"{file}: '{name}' would be both the gold and the predictions. Name their column "
                "with --column, or give them a file of their own."
            )
        say(f"{file}: predictions read from {name}")
        pairs = []
        for at, example in self._examples.items():
            try:
                pairs.append(self._pair(example, self._lines[at], matched[at], plain(name), role))
            except ValueError as problem:
                problems.append(described(file, Malformed(matched[at].number, str(problem))))
        if problems:
            raise reading.refusal(problems)
        wanted, given = (sorted({x for pair in pairs for x in pair[at].labels}) for at in (0, 1))
        if wanted and given and set(wanted).isdisjoint(given):
            raise InputError(
                f"{file} predicts {listed(given)}, and the gold has {listed(wanted)}. "
                "Name the labels alike, and give spans of several labels as offsets or tags."
            )
        return pairs

    def _example(self, line: Line) -> Example | None:
        values = {role: line.cells.get(plain(name)) for role, name in self._guess.columns.items()}
        content = reading.content(values, self._language, self._guess.separators)
        if (targets := content.pop("targets", None)) is not None:
            content["spans"] = self._mentions(targets, content["text"])
        if (targets and not content["spans"]) or content.get("label") == "":
            return None
        return _folded(Example(id="", **content))

    def _mentions(self, names: list[str], text: str) -> list[Span]:
        return without_overlaps(of_targets(names, text, self._language))

    def _matched(self, file: DataFile, lines: list[Line]) -> list[Line]:
        wanted, given = ([_id(line) for line in side] for side in (self._lines, lines))
        if not (lines and all(wanted) and all(given) and len(set(wanted)) == len(wanted)):
            if len(lines) != len(self._lines):
                raise InputError(
                    f"{file} has {len(lines):,} rows and {self.file} has {len(self._lines):,}. "
                    "Give one prediction a row, in the same order or with an 'id' in both files."
                )
            return lines
        missing, extra = Counter(wanted) - Counter(given), Counter(given) - Counter(wanted)
        for ids, fault in [(missing, "lacks"), (extra, "repeats or adds")]:
            if ids:
                raise InputError(
                    f"{file} {fault} {len(ids):,} ids, against {self.file}: {listed(ids)}. "
                    "Give each id one prediction."
                )
        by_id = dict(zip(given, lines, strict=True))
        return [by_id[key] for key in wanted]

    def _answer_column(self, found: Survey, column: str | None) -> tuple[str, str]:
        """Its name and its role."""
        own = [role for role, kind in guessing.KINDS.items() if kind == self.kind]
        names = [*_predicted(found), *own, self._guess.columns[self._guess.answer]]
        usual = [
            *filter(None, map(found.find, names)),
            *(found.columns if len(found.columns) == 1 else []),
        ]
        if not (name := guessing.column(found, column) if column else next(iter(usual), None)):
            raise InputError(
                f"{found.file} has no column of predictions; it has {listed(found.columns)}. "
                "Name it with --column."
            )
        if self.kind != "spans" or plain(name) in own:
            return name, plain(name) if self.kind == "spans" else own[0]
        cells = guessing.strings(values := found.columns[name])
        if any(map(_OFFSETS.match, cells)):
            return name, "spans"
        return name, "tags" if guessing.holds("tags", values, cells) else "target"

    def _pair(
        self, example: Example, gold: Line, line: Line, name: str, role: str
    ) -> tuple[Example, Answer]:
        if name not in line.cells:
            raise ValueError(f"there is no '{name}'. Give every row a prediction")
        value, text = line.cells[name], example.text
        texts = [plain(self._guess.columns.get("text", "text")), "text"]
        said = next((line.cells[key] for key in texts if key in line.cells and key != name), None)
        if role == "tags":
            tokens = line.cells.get("tokens") or gold.cells.get(
                plain(self._guess.columns.get("tokens", ""))
            )
            words = answers.words(tokens or [], "tokens")
            said = ("" if self._language in UNSPACED_LANGUAGES else " ").join(words)
        exact = role in ("spans", "tags")
        ours, theirs = spaced(text), spaced(said) if isinstance(said, str) else spaced(text)
        if ours != theirs and (exact or folded(ours) != folded(theirs)):
            raise ValueError(
                f"its text is {excerpt(said)}, and that of line {gold.number} of the gold is "
                f"{excerpt(text)}. Give both files the same texts in the same order"
            )
        if role == "spans":
            return example, Answer(spans=answers.spans(value, text, may_overlap=True))
        if role != "target":
            content = reading.content(
                {"tokens": words, "tags": value} if exact else {"text": text, role: value},
                self._language,
            )
            return example, _folded(
                Answer(**{k: v for k, v in content.items() if k in Answer.model_fields})
            )
        names = answers.targets(
            value, self._guess.separators or guessing.separators([value], [text])
        )
        spans = self._mentions(names, text)
        for absent in (name for name in dict.fromkeys(names) if not self._mentions([name], text)):
            # It must count as wrong, so it gets a place after the text.
            spans.append(Span(start=len(text), end=len(text := text + absent), label=TARGET))
        spans = [span.model_copy(update={"label": self._only_label}) for span in spans]
        return example.model_copy(update={"text": text}), Answer(spans=spans)


def _lines(file: DataFile, roles: AnyColumns) -> list[Line]:
    rows = list(formats.parse(file, roles))
    if problems := [described(file, row) for row in rows if isinstance(row, Malformed)]:
        raise reading.refusal(problems)
    good = (row for row in rows if not isinstance(row, Malformed))
    return [Line(row.line, {plain(k): v for k, v in by_name(row).items()}) for row in good]


def _predicted(found: Survey) -> list[str]:
    return [name for name in found.columns if _PREDICTED.search(plain(name))]


def _id(line: Line) -> str:
    return str(line.cells.get("id") or "").strip()


def _folded(answer: A) -> A:
    """Labels and aspects that differ only in case or form are one, as in a task."""
    if answer.aspects is not None:
        aspects = {folded(name): p and folded(p) for name, p in answer.aspects.items()}
        return answer.model_copy(update={"aspects": aspects})
    return answer.model_copy(update={"label": answer.label and folded(answer.label)})
