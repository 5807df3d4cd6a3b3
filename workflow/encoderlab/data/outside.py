"""Another system's predictions, read beside the gold from a file of any format."""

import re
from collections import Counter
from typing import Any

from encoderlab.data import answers, guessing, reading
from encoderlab.data.cells import Malformed
from encoderlab.data.decoding import DataFile
from encoderlab.data.gold import PREDICTED, Gold, Line, in_one_spelling, read_whole
from encoderlab.data.headers import AnyColumns
from encoderlab.data.roles import listed, plain
from encoderlab.data.spelling import folded
from encoderlab.data.survey import Survey
from encoderlab.errors import InputError, excerpt
from encoderlab.progress import say
from encoderlab.text.examples import Answer, Example
from encoderlab.text.mentions import of_targets, without_overlaps
from encoderlab.text.segmented import spaced
from encoderlab.text.spans import TARGET, Span

_OFFSETS = re.compile(r"\[?\s*[\[({]")

Pair = tuple[Example, Answer]


class Predictions:
    def __init__(self, gold: Gold, file: DataFile, column: str | None) -> None:
        self._gold, self._file = gold, file
        roles = AnyColumns(filter(None, [column]), exact=True, bare=True)
        found, lines = read_whole(file, roles)
        self._lines = self._matched(lines)
        name = guessing.column(found, column) if column else self._usual_column(found)
        self._name, self._role = plain(name), self._role_of(name, found.columns[name])
        same = file.member == gold.file.member and file.path.samefile(gold.file.path)
        if same and self._name == gold.column(gold.guess.answer):
            raise InputError(
                f"{file}: '{name}' would be both the gold and the predictions. Name their column "
                "with --column, or give them a file of their own."
            )
        say(f"{file}: predictions from {name}")
        self._labels = sorted({label for e in gold.examples.values() for label in e.labels})

    def pairs(self) -> list[Pair]:
        pairs, problems = [], []
        for at, example in self._gold.examples.items():
            try:
                pairs.append(self._pair(example, self._gold.lines[at], self._lines[at]))
            except ValueError as problem:
                problems.append(Malformed(self._lines[at].number, str(problem)).within(self._file))
        if problems:
            raise reading.refusal(problems)
        given = sorted({label for _, answer in pairs for label in answer.labels})
        if self._labels and given and set(given).isdisjoint(self._labels):
            raise InputError(
                f"{self._file} predicts {listed(given)}, and the gold has {listed(self._labels)}. "
                "Name the labels alike, and give spans of several labels as offsets or tags."
            )
        return pairs

    def _matched(self, lines: list[Line]) -> list[Line]:
        """In the gold's order: by `id` where both have it."""
        gold = self._gold
        wanted, given = (
            [str(line.cells.get("id") or "").strip() for line in side]
            for side in (gold.lines, lines)
        )
        if not (lines and all(wanted) and all(given) and len(set(wanted)) == len(wanted)):
            if len(lines) != len(wanted):
                raise InputError(
                    f"{self._file} has {len(lines):,} rows and {gold.file} has {len(wanted):,}. "
                    "Give one prediction a row, in the same order or with an 'id' in both files."
                )
            return lines
        missing, extra = Counter(wanted) - Counter(given), Counter(given) - Counter(wanted)
        for ids, fault in [(missing, "lacks"), (extra, "repeats or adds")]:
            if ids:
                raise InputError(
                    f"{self._file} {fault} {len(ids):,} ids, against {gold.file}: {listed(ids)}. "
                    "Give each id one prediction."
                )
        by_id = dict(zip(given, lines, strict=True))
        return [by_id[key] for key in wanted]

    def _roles(self) -> list[str]:
        return [role for role, kind in guessing.KINDS.items() if kind == self._gold.kind]

    def _usual_column(self, found: Survey) -> str:
        names = [name for name in found.columns if PREDICTED.search(plain(name))]
        names += [*self._roles(), self._gold.column(self._gold.guess.answer)]
        names += found.columns if len(found.columns) == 1 else []
        if name := next(filter(None, map(found.find, names)), None):
            return name
        raise InputError(
            f"{found.file} has no column of predictions; it has {listed(found.columns)}. "
            "Name it with --column."
        )

    def _role_of(self, name: str, values: list[Any]) -> str:
        if self._gold.kind != "spans":
            return self._roles()[0]
        if plain(name) in self._roles():
            return plain(name)
        if any(map(_OFFSETS.match, cells := guessing.strings(values))):
            return "spans"
        return "tags" if guessing.holds("tags", values, cells) else "target"

    def _pair(self, example: Example, gold: Line, line: Line) -> Pair:
        if self._name not in line.cells:
            raise ValueError(f"there is no '{self._name}'. Give every row a prediction")
        value, text = line.cells[self._name], example.text
        if self._role == "tags":
            tokens = line.cells.get("tokens") or gold.cells.get(self._gold.column("tokens"))
            read = reading.content({"tokens": tokens or [], "tags": value}, self._gold.language)
            self._compare(read["text"], text, gold)
            return example, Answer(spans=read["spans"])
        for name in {self._gold.column("text"), "text"} & line.cells.keys() - {self._name}:
            self._compare(answers.string(line.cells[name], "text"), text, gold)
        match self._role:
            case "spans":
                return example, Answer(spans=answers.spans(value, text, may_overlap=True))
            case "label":
                return example, in_one_spelling(Answer(label=answers.label(value)))
            case "aspects":
                return example, in_one_spelling(Answer(aspects=answers.aspects(value)))
        return self._of_strings(example, value)

    def _compare(self, said: str, text: str, gold: Line) -> None:
        """Offsets need the very text."""
        form = spaced if self._role in ("spans", "tags") else lambda text: folded(spaced(text))
        if form(said) != form(text):
            raise ValueError(
                f"its text is {excerpt(said)}, and that of line {gold.number} of the gold is "
                f"{excerpt(text)}. Give both files the same texts in the same order"
            )

    def _of_strings(self, example: Example, value: Any) -> Pair:
        """One that is not in the text must count as wrong, so it gets a place after the text."""
        text, language = example.text, self._gold.language
        marks = self._gold.guess.separators or guessing.separators([value], [text])
        names = list(dict.fromkeys(answers.targets(value, marks)))
        places = [(s.start, s.end) for s in without_overlaps(of_targets(names, text, language))]
        for absent in [name for name in names if not of_targets([name], text, language)]:
            places.append((len(text), len(text := text + absent)))
        label = self._labels[0] if len(self._labels) == 1 else TARGET
        spans = [Span(start=start, end=end, label=label) for start, end in places]
        return example.model_copy(update={"text": text}), Answer(spans=spans)
