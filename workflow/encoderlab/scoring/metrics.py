"""Metrics such as F1 are kept by example, so that the examples can be resampled."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from math import inf
from statistics import fmean
from typing import Any, Literal, NamedTuple

from encoderlab.text.examples import Answer, Example

Items = list[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]  # gold and predicted, by example
Scores = dict[str, float]  # by metric; the first one selects the epoch and the learning rate


def selecting(scores: Scores) -> float:
    return next(iter(scores.values()))


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def f1(self) -> float:
        return self.percent("f1")

    def percent(self, formula: str) -> float:
        """Return the precision, the recall or the F1, or 0 where it is undefined."""
        whole = denominator(formula, self.predicted, self.gold)
        return 100 * self.correct / whole if whole else 0.0


def denominator(formula: str, predicted: Any, gold: Any) -> Any:
    """Return what a formula divides the correct count by. The counts may be arrays."""
    if formula == "precision":
        return predicted
    return gold if formula == "recall" else (predicted + gold) / 2


class SetMeasure(NamedTuple):
    """This metric compares each example's set of gold items with its predicted ones."""

    formula: Literal["f1", "precision", "recall", "macro"]
    items: Items
    bounds: tuple[float, float] = (0.0, 100.0)

    @property
    def value(self) -> float:
        """Return the score. Macro F1 averages over the items that are ever gold or predicted."""
        if self.formula == "macro":
            return fmean(counts.f1 for counts in counts_by(self.items, str).values())
        each = [(len(gold & found), len(found), len(gold)) for gold, found in self.items]
        return Counts(*map(sum, zip((0, 0, 0), *each, strict=True))).percent(self.formula)


class SumMeasure(NamedTuple):
    """This metric is a formula of sums over the examples, such as RMSE or Pearson's r.

    `formula` takes one sum for each of an example's statistics, as numbers or as arrays.
    """

    formula: Callable[..., Any]
    items: list[tuple[float, ...]]  # each example's statistics
    bounds: tuple[float, float] = (-inf, inf)

    @property
    def value(self) -> float:
        return float(self.formula(*map(sum, zip(*self.items, strict=True))))


Measure = SetMeasure | SumMeasure


def item_sets(
    examples: Sequence[Example],
    answers: Sequence[Answer],
    items_of: Callable[[str, Answer], Iterable[Hashable] | None],
) -> Items:
    """Return each example's gold and predicted items. `items_of` takes a text and an answer."""
    return [
        (set(items_of(gold.text, gold) or ()), set(items_of(gold.text, predicted) or ()))
        for gold, predicted in zip(examples, answers, strict=True)
    ]


def counts_by(items: Items, group: Callable[[Any], str]) -> dict[str, Counts]:
    """Count the correct, predicted and gold items of each group, such as each label."""
    gold = Counter(group(item) for wanted, _ in items for item in wanted)
    predicted = Counter(group(item) for _, found in items for item in found)
    correct = Counter(group(item) for wanted, found in items for item in wanted & found)
    return {x: Counts(correct[x], predicted[x], gold[x]) for x in sorted(gold | predicted)}
