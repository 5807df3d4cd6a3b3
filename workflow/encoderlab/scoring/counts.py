"""Additive counts, from which every F1 follows."""

from collections.abc import Hashable, Iterable
from collections.abc import Set as AbstractSet
from typing import NamedTuple

Scores = dict[str, float]  # percentages by metric; the first one selects


def selecting(scores: Scores) -> float:
    return next(iter(scores.values()))


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]) -> "Counts":
        """From the gold set and the predicted set of each example."""
        each = [(len(gold & found), len(found), len(gold)) for gold, found in pairs]
        return cls(*map(sum, zip((0, 0, 0), *each, strict=True)))

    @property
    def precision(self) -> float:
        return _percent(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return _percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.correct, self.predicted + self.gold)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
