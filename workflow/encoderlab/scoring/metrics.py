"""Metrics such as F1 are kept by example, so that the examples can be resampled."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from math import inf
from operator import mul
from statistics import fmean
from typing import Any, Literal, NamedTuple

from encoderlab.text.examples import Answer, Example

Items = list[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]  # gold and predicted, by example
Scores = dict[str, float]  # by metric; the first one selects the epoch and the learning rate

# A textbook interval, which the bootstrap's is never narrower than. It takes the normal deviate z,
# and the least variance that the score has, which matters if the examples depend on each other.
LeastInterval = Callable[[float, float], tuple[float, float]]


def selecting(scores: Scores) -> float:
    return next(iter(scores.values()), 0)  # A model that has had no labels has no score.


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


def _itself(item: Hashable) -> Hashable:
    return item


class SetMeasure(NamedTuple):
    """This metric compares each example's set of gold items with its predicted ones."""

    formula: Literal["f1", "precision", "recall", "macro", "mcc"]
    items: Items
    bounds: tuple[float, float] = (0.0, 100.0)
    class_of: Callable[[Any], Hashable] = _itself  # of an item, for macro F1 and MCC

    @property
    def value(self) -> float:
        """Return the score. Macro F1 averages over the classes that are ever gold or predicted."""
        if self.formula in ("macro", "mcc"):
            each = list(counts_by(self.items, lambda item: str(self.class_of(item))).values())
            if self.formula == "mcc":
                return float(matthews(each))
            return fmean([counts.f1 for counts in each] or [0])
        sizes = [(len(gold & found), len(found), len(gold)) for gold, found in self.items]
        return Counts(*map(sum, zip((0, 0, 0), *sizes, strict=True))).percent(self.formula)


def matthews(classes: Iterable[Sequence[Any]]) -> Any:
    """Return the Matthews correlation times 100, from each class's Counts, which may be arrays.

    An answer that is no label counts as a class of its own. Without any variation, it is 0.
    """
    correct, predicted, gold = zip(*classes, strict=True)
    size, chance = sum(gold), sum(map(mul, predicted, gold))
    ours = size**2 - sum(map(mul, predicted, predicted)) - (size - sum(predicted)) ** 2
    spread = ours * (size**2 - sum(map(mul, gold, gold)))
    return 100 * (sum(correct) * size - chance) / (spread + (spread == 0)) ** 0.5


class ShareMeasure(NamedTuple):
    """This metric is the mean of each example's credit, from 0 to 1, in percent."""

    items: list[float]
    bounds: tuple[float, float] = (0.0, 100.0)

    @property
    def value(self) -> float:
        return 100 * fmean(self.items)


class SumMeasure(NamedTuple):
    """This metric is a formula of sums over the examples, such as RMSE or Pearson's r.

    `formula` takes one sum for each of an example's statistics, as numbers or as arrays.
    """

    formula: Callable[..., Any]
    items: list[tuple[float, ...]]  # each example's statistics
    bounds: tuple[float, float] = (-inf, inf)
    least_interval: LeastInterval | None = None

    @property
    def value(self) -> float:
        return float(self.formula(*map(sum, zip(*self.items, strict=True))))


class WeightedMeasure(NamedTuple):
    """This metric needs all examples at once, as ranks do.

    `formula` takes each example's weight in each resample, as an array (examples, resamples).
    """

    formula: Callable[[Any], Any]
    items: Sequence[Any]  # one for each example
    value: float
    bounds: tuple[float, float] = (-inf, inf)
    least_interval: LeastInterval | None = None


Measure = SetMeasure | ShareMeasure | SumMeasure | WeightedMeasure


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
