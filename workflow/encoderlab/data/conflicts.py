"""Texts that occur with more than one answer, also where their rows were merged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from encoderlab.config.schema import SplitName
from encoderlab.data.rows import Ledger, Row
from encoderlab.text.examples import Answer, Example, Input
from encoderlab.text.mentions import find_targets, without_overlaps

Answers = dict[str, Example]  # the different answers to one text, each by where it stands
Text = tuple[str, str | None]


def among_examples(splits: Mapping[SplitName, list[Example]]) -> dict[Text, Answers]:
    """Find them within and across splits. A place is a split and a line of it."""
    return _differing(
        (f"{name} {number}", example)
        for name, examples in splits.items()
        for number, example in enumerate(examples, 1)
    )


def among_merged_rows(
    ledgers: Iterable[Ledger], language: str, row_per_target: bool
) -> dict[Text, Answers]:
    """Find the conflicts that merging hid. Each answer is listed by its file and line.

    With `row_per_target`, different targets disagree only where their mentions overlap.
    """
    found = (_in_merged_rows(ledger, language, row_per_target) for ledger in ledgers)
    return {text: answers for own in found for text, answers in own.items()}


def _in_merged_rows(ledger: Ledger, language: str, row_per_target: bool) -> dict[Text, Answers]:
    dropped = ledger.dropped_rows()
    if not (merged := {row.text for row in dropped if row.reason == "merged"}):
        return {}
    lost = {(r.file, r.line, r.text) for r in dropped if r.reason != "merged"}
    own = [r for r in Row.read_all(ledger.rows) if r.text in merged]
    own = [r for r in own if (r.file, r.line, r.text) not in lost]
    found = _differing(_as_examples(own, language))
    if row_per_target:
        with_offsets = {row.text for row in own if row.spans is not None}
        return {t: a for t, a in found.items() if t[0] in with_offsets or _overlap(a.values())}
    return found


def text_of(question: Input) -> Text:
    return question.text, question.text_pair


def _as_examples(rows: list[Row], language: str) -> Iterator[tuple[str, Example]]:
    for row in rows:
        spans = find_targets(row.targets, row.text, language) if row.spans is None else row.spans
        place = f"{row.file} {row.line}"
        yield place, Example(id=place, text=row.text, spans=without_overlaps(spans))


def _differing(placed: Iterable[tuple[str, Example]]) -> dict[Text, Answers]:
    answers: defaultdict[Text, dict[str, tuple[str, Example]]] = defaultdict(dict)
    for place, example in placed:
        answers[text_of(example)].setdefault(_identity(example), (place, example))
    return {text: dict(found.values()) for text, found in answers.items() if len(found) > 1}


def _identity(answer: Answer) -> str:
    return repr(sorted(answer.aspects.items()) if answer.aspects else answer.answer)


def _overlap(answers: Iterable[Example]) -> bool:
    spans = {span for answer in answers for span in answer.spans or []}
    return any(a.start < b.end and b.start < a.end for a, b in combinations(spans, 2))
