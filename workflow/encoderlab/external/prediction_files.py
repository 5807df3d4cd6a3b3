"""Read another system's predictions beside the gold, from a file of any format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from encoderlab.config.schema import Offsets
from encoderlab.data import reading
from encoderlab.data.cells import offsets, parsing
from encoderlab.data.cells.label_lists import SEPARATORS, flag
from encoderlab.data.cells.span_cells import standardise_tags
from encoderlab.data.labelling import in_one_spelling, normalise_label
from encoderlab.drafting.detection.answer_roles import holds, separators
from encoderlab.drafting.detection.survey import Survey
from encoderlab.errors import InputError, excerpt
from encoderlab.external import named_spans
from encoderlab.external.errors import UnclearColumn
from encoderlab.external.gold import PREDICTED, Gold, GoldLine, read_whole
from encoderlab.external.named_spans import NamedSpan
from encoderlab.external.row_matching import Match, Matcher, is_id_column
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.roles import Roles, listed, plain
from encoderlab.text.examples import NO_LABEL, TARGET, Answer, Example, Span
from encoderlab.text.segmenters import unjoin_syllables
from encoderlab.text.wording import as_spreadsheet_text, counted

# The name of a column that says something about an answer, and holds none.
_REMARK = re.compile(r"\b(prob|conf|score|logit|(familiar|truncated|error)\b)")
_WRAPPING = re.compile(r"""^["'`*“]+|["'`*”.。]+$""")  # as in **Positive**.
_SHOWN = 5


class PredictionFile:
    def __init__(
        self, gold: Gold, file: DataFile, column: str | None, key: str | None, train: list[Example]
    ) -> None:
        """Read and match the rows. `key` names the id column; the labels of `train` count too."""
        self._gold, self._file = gold, file
        self._roles = list(dict.fromkeys(shape[-1] for shape in gold.kind.shapes))
        roles = Roles(mapped={"prediction": column} if column else {}, exact=True, bare="answers")
        found, lines = read_whole(file, roles)
        if not lines:
            raise InputError(f"{file} has no rows. Give one prediction for each row of the gold.")
        picked = [at for at, line in enumerate(gold.lines) if line.left_out != "not_selected"]
        for places in (picked, [at for at in picked if not gold.lines[at].left_out]):
            if len(lines) == len(places):  # A system may have answered only the rows that count.
                self._gold = gold = gold.part(places)
                break
        _without_apostrophes(lines, gold)
        if not column and (flags := gold.label_columns) and all(map(found.find, flags)):
            found = _with_labels(found, lines, flags)
        name = found.column(column) if column else self._usual_column(found)
        self._name, self._role = plain(name), self._role_of(name, found.columns[name])
        self._standardise(lines)
        same = file.member == gold.file.member and file.path.samefile(gold.file.path)
        if same and self._name == gold.answer_column:
            raise UnclearColumn(
                f"{file}: '{name}' would be both the gold and the predictions, which need a column "
                "or a file of their own."
            )
        if same:
            self._match = Match(lines, "order, since it is the gold's own file", None)
        else:
            self._match = Matcher(gold, file, lines, self._name).match(key)
        if not column and not PREDICTED.search(self._name):
            self._refuse_a_copy_of_the_gold(found)
        self.notes = [f"{file}: predictions from {name}; rows matched by {self._match.by}"]
        self._labels = sorted(set(_labels(gold.examples.values())))
        self._known = {*self._labels, *_labels(train)}
        self._spellings = {normalise_label(label): label for label in sorted(self._known)}
        signs = [*gold.detected.separators, *SEPARATORS]
        signs = [sign for sign in signs if not any(sign in label for label in self._known)]
        self._reading = gold.reading.model_copy(update={"separator": signs})
        self._unreadable: list[GoldLine] = []
        self._absent: Counter[str] = Counter()
        self._counting = self._how_it_counts() if self._role == "spans" else []

    def _how_it_counts(self) -> list[Offsets]:
        spans = []
        for at, example in self._gold.examples.items():
            with suppress(ValueError):  # reading the row reports it
                items = named_spans.span_items(self._match.lines[at].cells.get(self._name)) or []
                located = parsing.span_items(list(filter(named_spans.has_offsets, items)))
                spans += [(example.text, item) for item in located]
        if way := offsets.of_predictions(spans, self._gold.reading.offsets, self._gold.language):
            self.notes.append(f"{self._file}: its offsets are read as {','.join(way)}")
        return way

    def _standardise(self, lines: list[GoldLine]) -> None:
        """Rewrite what only the whole file shows, such as numbered tags, as for the gold."""
        rows = [{self._role: line.cells.get(self._name)} for line in lines]
        try:
            if not self._gold.kind.has_spans:
                gold = list(self._gold.examples.values())
                self._gold.kind.standardise_predictions(rows, self._gold.reading, gold)
            elif self._role == "tags":
                standardise_tags(rows, dict(self._gold.reading.tag_names))
        except ValueError as problem:
            raise InputError(f"{self._file}: {problem}.") from None
        for line, row in zip(lines, rows, strict=True):
            if self._name in line.cells:
                line.cells[self._name] = row[self._role]

    def answers(self) -> list[Answer]:
        """Return each gold example's answer, and add to `notes` those that cannot be right."""
        answers, problems = [], []
        for at, example in self._gold.examples.items():
            line = self._match.lines[at]
            try:
                answers.append(self._answer(example, self._gold.lines[at], line))
            except ValueError as problem:
                problems.append(Malformed(line.number, str(problem)).within(self._file))
        if problems:
            raise reading.refusal(problems)
        given = sorted(set(_labels(answers)))
        if self._unreadable and not given:
            line = self._unreadable[0]
            if not self._gold.kind.has_spans:
                raise InputError(
                    f"{self._file}: no row has one tag for each of its tokens. Correct that."
                )
            raise InputError(
                f"{self._file}, line {line.number}: {excerpt(line.cells[self._name])} is no list "
                "of spans, and no other row has one. Write each span as "
                '{"text": …, "label": …} or as {"start": 0, "end": 2, "label": …}.'
            )
        if self._labels and given and self._known.isdisjoint(given):
            each = ", and give each span its label if there are several"
            raise InputError(
                f"{self._file} predicts {listed(given)}, and the gold has {listed(self._labels)}. "
                f"Name the labels alike{each if self._gold.kind.has_spans else ''}."
            )
        self._report(answers)
        if self._role != "label":  # what is no label or tag is wrong, and is no class
            none = NO_LABEL if self._role == "labels" else ""
            return [_renamed(one, lambda x: x if x in self._known else none) for one in answers]
        return [answer if answer.label in self._known else Answer() for answer in answers]

    def _report(self, found: list[Answer]) -> None:
        if self._role == "label":
            names = [answer.label or "" for answer in found]
            one, several = "answer is no label and counts", "answers are no label and count"
        else:
            names = _labels(found)
            lacking = "a label that the gold lacks and"
            one, several = f"answer has {lacking} counts", f"answers have {lacking} count"
        self._note_wrong(Counter(name for name in names if name not in self._known), one, several)
        one, several = "span is not in its text", "spans are not in their texts"
        self._note_wrong(self._absent, f"{one} and counts", f"{several} and count")
        if self._unreadable:
            self.notes.append(
                f"{self._file}: {counted(len(self._unreadable), 'answer')} cannot be read in full, "
                f"first on line {self._unreadable[0].number}. What cannot be read finds nothing."
            )

    def _note_wrong(self, wrong: Counter[str], of_one: str, of_several: str) -> None:
        if count := wrong.total():
            commonest = ", ".join(f"{excerpt(x)} ({n:,})" for x, n in wrong.most_common(_SHOWN))
            more = " and others" if len(wrong) > _SHOWN else ""
            what = of_one if count == 1 else of_several
            self.notes.append(f"{self._file}: {count:,} {what} as wrong: {commonest}{more}.")

    def _usual_column(self, found: Survey) -> str:
        names = [name for name in found.columns if PREDICTED.search(plain(name))]
        names = [name for name in names if not _REMARK.search(plain(name))] or names
        if len(names) > 1:
            raise UnclearColumn(
                f"{found.file} has several columns of predictions: {listed(names)}."
            )
        names += [*self._roles, self._gold.answer_column]
        names += ["entities"] if self._gold.kind.has_spans else ["answer"]
        names += found.columns if len(found.columns) == 1 else []
        if name := next(filter(None, map(found.find, names)), None):
            return name
        raise UnclearColumn(
            f"{found.file} has no column of predictions; it has {listed(found.columns)}."
        )

    def _refuse_a_copy_of_the_gold(self, found: Survey) -> None:
        """Raise if the chosen column repeats the gold and another may hold the predictions."""
        gold, known = self._gold.answer_column, self._gold.lines[0].cells
        others = [name for name in found.columns if plain(name) not in known]
        others = [x for x in others if not (_REMARK.search(plain(x)) or is_id_column(plain(x)))]
        rows = zip(self._gold.lines, self._match.lines, strict=True)
        is_copy = all(ours.cells.get(gold) == theirs.cells.get(self._name) for ours, theirs in rows)
        if others and is_copy and self._match.text in known:
            raise UnclearColumn(
                f"{self._file} repeats the gold's texts and its '{self._name}', and also has "
                f"{listed(others)}."
            )

    def _role_of(self, name: str, values: list[Any]) -> str:
        if not self._gold.kind.has_spans:
            return self._roles[0]
        named = plain(name) if plain(name) in self._roles else None
        if named == "tags" or (not named and holds("tags", values)):
            return "tags"
        items = (item for value in values for item in named_spans.span_items(value) or [])
        if named == "spans" or not all(isinstance(item, str) for item in items):
            return "spans"
        return "target"

    def _answer(self, example: Example, gold: GoldLine, line: GoldLine) -> Answer:
        if self._name not in line.cells:
            raise ValueError(f"there is no '{self._name}'. Give every row a prediction")
        value, text, kind = line.cells[self._name], example.text, self._gold.kind
        if self._role == "tags" and kind.has_spans:
            tokens = line.cells.get("tokens") or gold.cells.get(self._gold.column("tokens"))
            read = kind.read({"tokens": tokens or [], "tags": value}, self._gold.language)
            self._compare(read["text"], text, gold, exactly=True)
            return self._respelled(read["spans"])
        items = named_spans.span_items(value) if kind.has_spans else []
        located = list(filter(named_spans.has_offsets, items or []))
        if self._match.text in line.cells.keys() - {"tokens"} and not parsing.is_list(
            line.cells[self._match.text]
        ):
            said = parsing.string(line.cells[self._match.text], "text")
            self._compare(said, text, gold, exactly=bool(located))
        match self._role:
            case "label":
                answer = in_one_spelling(Answer(label=self._gold.names.get(x := _label(value), x)))
                bare = _WRAPPING.sub("", answer.label or "")
                is_wrapped = answer.label not in self._known and bare in self._known
                return Answer(label=bare) if is_wrapped else answer
            case "aspects":
                return in_one_spelling(Answer(aspects=parsing.aspects(value)))
            case "target":
                signs = self._gold.detected.separators or separators([value], [text])
                targets = parsing.targets(value if items is None else items, signs)
                return self._placed(text, [NamedSpan(x, None) for x in targets], [])
        if not kind.has_spans:
            answer = kind.read_prediction(value, example, self._reading)
            if answer.tags and not any(answer.tags):
                self._unreadable.append(line)
            return _renamed(answer, self._as_known)
        names = list(filter(None, map(named_spans.parse_named_span, items or [])))
        if items is None or len(names) + len(located) < len(items):
            self._unreadable.append(line)
        moved = [offsets.converted(text, x, self._counting) for x in parsing.span_items(located)]
        return self._placed(text, names, parsing.spans(moved, text, may_overlap=True))

    def _as_known(self, name: str) -> str:
        """Return one of several labels or tags in the gold's spelling, if the gold has it."""
        forms = (normalise_label(name), _WRAPPING.sub("", normalise_label(name)))
        known = (self._spellings[form] for form in forms if form in self._spellings)
        return name if name in self._known else next(known, name)

    def _compare(self, said: str, text: str, gold: GoldLine, exactly: bool) -> None:
        """Check that a row has the same text as its gold. Offsets need an exact match."""
        form = unjoin_syllables if exactly else lambda text: normalise_label(unjoin_syllables(text))
        if form(said) != form(text):
            raise ValueError(
                f"its text is {excerpt(said)}, and that of line {gold.number} of the gold is "
                f"{excerpt(text)}. Give both files the same texts"
            )

    def _placed(self, text: str, names: list[NamedSpan], located: list[Span]) -> Answer:
        label = self._labels[0] if len(self._labels) == 1 else TARGET
        placed = named_spans.locate_spans(names, text, self._gold.language, label)
        self._absent.update(span.absent for span in placed if span.absent)
        return self._respelled([*located, *placed])

    def _respelled(self, spans: list[Span]) -> Answer:
        """Give each span's label the gold's spelling, where it differs only in case."""
        unknown = {span.label for span in spans} - self._known
        usual = {label: self._spellings.get(normalise_label(label), label) for label in unknown}
        spans = [s.model_copy(update={"label": usual.get(s.label, s.label)}) for s in spans]
        return Answer(spans=spans)


def _without_apostrophes(lines: list[GoldLine], gold: Gold) -> None:
    """Restore the gold's cells that `predict -o` has kept from becoming formulas in a CSV."""
    cells = (cell for line in gold.lines for cell in line.cells.values() if isinstance(cell, str))
    originals = {safe: cell for cell in cells if (safe := as_spreadsheet_text(cell)) != cell}
    for line in lines if originals else []:
        for name, cell in line.cells.items():
            line.cells[name] = originals.get(cell, cell) if isinstance(cell, str) else cell


def _renamed(answer: Answer, rename: Callable[[str], str]) -> Answer:
    if answer.labels:
        return Answer(labels=sorted(set(map(rename, answer.labels))))
    return Answer(tags=list(map(rename, answer.tags))) if answer.tags else answer


def _labels(found: Iterable[Answer]) -> list[str]:
    return [x for answer in found if answer.answers is None for x in answer.label_names if x]


def _with_labels(found: Survey, lines: list[GoldLine], flags: list[str]) -> Survey:
    """Add a column of predictions that lists the labels which their own columns mark."""
    for line in lines:
        try:
            line.cells["prediction"] = [x for x in flags if flag(line.cells.get(plain(x)))]
        except ValueError as problem:
            raise InputError(Malformed(line.number, str(problem)).within(found.file)) from None
    return found._replace(
        columns=found.columns | {"prediction": [x.cells["prediction"] for x in lines]}
    )


def _label(value: Any) -> str:
    """Return a predicted label as a string, or a shortened repr if it is not a single label."""
    try:
        return parsing.label(value)
    except ValueError:
        return excerpt(value)
