"""A metric of one system, kept by example so that it can be resampled."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from math import inf
from statistics import fmean
from typing import Any, Literal, NamedTuple

from encoderlab.scoring.counts import Counts
from encoderlab.text.examples import Answer, Example

Items = list[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]  # gold and predicted, by example


class SetMeasure(NamedTuple):
    """A percentage that compares each example's set of gold items with its predicted ones."""

    formula: Literal["f1", "precision", "recall", "macro"]
    items: Items

    @property
    def value(self) -> float:
        """Return the score. Macro F1 averages over the items that are ever gold or predicted."""
        if self.formula == "macro":
            return fmean(counts.f1 for counts in counts_by(self.items, str).values())
        return float(getattr(Counts.of(self.items), self.formula))


class SumMeasure(NamedTuple):
    """Any metric that is a formula of sums over the examples, such as RMSE or Pearson's r.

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
