"""Find texts that occur with more than one answer, also where their rows were merged."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from encoderlab.data.rows import Ledger, Row, Splits
from encoderlab.text.examples import Example, Input
from encoderlab.text.mentions import find_targets, without_overlaps

Answers = dict[str, Example]  # the different answers to one text, each by where it stands
Text = tuple[str, str | None]


def among_examples(splits: Splits) -> dict[Text, Answers]:
    """Find conflicts within and across splits. Each answer is listed by its split and line."""
    return _differing(
        (f"{name} {number}", example)
        for name, examples in splits.items()
        for number, example in enumerate(examples, 1)
        if example.documents is None  # Another collection has other ids for the same answer.
    )


def among_merged_rows(
    ledgers: Iterable[Ledger], language: str, row_per_target: bool
) -> dict[Text, Answers]:
    """Find the conflicts that merging hid. Each answer is listed by its file and line.

    With `row_per_target`, different targets disagree only where their mentions overlap.
    """
    found = {}
    for ledger in ledgers:
        rows = _merged_rows(ledger)
        with_offsets = {row.text for row in rows if row.spans is not None}
        for text, answers in _differing(_as_example(row, language) for row in rows).items():
            if not row_per_target or text[0] in with_offsets or _overlap(answers.values()):
                found[text] = answers
    return found


def _merged_rows(ledger: Ledger) -> list[Row]:
    dropped = ledger.dropped_rows()
    if not (merged := {row.text for row in dropped if row.reason == "merged"}):
        return []
    lost = {(r.file, r.line, r.text) for r in dropped if r.reason != "merged"}
    rows = Row.read_all(ledger.rows)
    return [r for r in rows if r.text in merged and (r.file, r.line, r.text) not in lost]


def text_of(example: Input) -> Text:
    return example.text, example.second_text


def _as_example(row: Row, language: str) -> tuple[str, Example]:
    spans = find_targets(row.targets, row.text, language) if row.spans is None else row.spans
    place = f"{row.file} {row.line}"
    return place, Example(id=place, text=row.text, spans=without_overlaps(spans))


def _differing(placed: Iterable[tuple[str, Example]]) -> dict[Text, Answers]:
    answers: defaultdict[Text, dict[str, tuple[str, Example]]] = defaultdict(dict)
    for place, example in placed:
        answer = sorted(example.aspects.items()) if example.aspects else example.answer
        answers[text_of(example)].setdefault(repr(answer), (place, example))
    return {text: dict(found.values()) for text, found in answers.items() if len(found) > 1}


def _overlap(answers: Iterable[Example]) -> bool:
    spans = {span for answer in answers for span in answer.spans or []}
    return any(a.start < b.end and b.start < a.end for a, b in combinations(spans, 2))
