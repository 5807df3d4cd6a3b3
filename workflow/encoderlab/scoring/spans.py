"""Exact-span scores, micro-averaged, against each example's whole gold."""

from collections.abc import Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from encoderlab.text.spans import TARGET, Example, Span

SELECTING_METRIC = "f1"

Scores = dict[str, float]  # percentages by metric


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return _percent(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return _percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.correct, self.predicted + self.gold)


def score(examples: Sequence[Example], predictions: Sequence[Sequence[Span]]) -> Scores:
    pairs = list(zip(examples, predictions, strict=True))
    spans = _count((set(example.spans), set(found)) for example, found in pairs)
    scores = {"f1": spans.f1, "precision": spans.precision, "recall": spans.recall}
    if all(span.label == TARGET for example in examples for span in example.spans):
        scores["string_f1"] = _count(
            (_strings(example.text, example.spans), _strings(example.text, found))
            for example, found in pairs
        ).f1
    return scores


def _strings(text: str, spans: Iterable[Span]) -> set[str]:
    return {span.of(text) for span in spans}


def _count(pairs: Iterable[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]) -> Counts:
    each = [(len(gold & found), len(found), len(gold)) for gold, found in pairs]
    return Counts(*map(sum, zip((0, 0, 0), *each, strict=True)))


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
