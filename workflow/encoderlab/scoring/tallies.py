"""A metric's counts for each example, from which it follows under any weights of the examples."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from encoderlab.scoring.metrics import Measure, SetMeasure

WEIGHTS_AT_ONCE = 2_000_000

Floats = NDArray[np.float64]
Classes = dict[Hashable, int]


class Tally(NamedTuple):
    """The counts behind a SetMeasure, as a matrix that a resample's weights multiply."""

    formula: str
    classes: Classes  # the number of each; empty for a micro-averaged metric
    counts: sparse.csr_array  # correct, predicted and gold for each class; a column an example

    @classmethod
    def of(cls, measure: SetMeasure) -> "Tally":
        classes: Classes = {}
        is_macro = measure.formula == "macro"
        rows, columns = [], []
        for column, (gold, found) in enumerate(measure.items):
            for row, items in enumerate([gold & found, found, gold]):
                for item in items:
                    own = classes.setdefault(item, len(classes)) if is_macro else 0
                    rows.append(3 * own + row)
                    columns.append(column)
        shape = 3 * max(1, len(classes)), len(measure.items)
        counts = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
        return cls(measure.formula, classes, counts)

    def counts_by(self, classes: Classes) -> sparse.csr_array:
        """Return the counts under another numbering, which has all of these classes."""
        if not self.classes:
            return self.counts
        numbers, cells = np.array([classes[name] for name in self.classes]), self.counts.tocoo()
        rows = 3 * numbers[cells.row // 3] + cells.row % 3
        return sparse.csr_array((cells.data, (rows, cells.col)), (3 * len(classes), cells.shape[1]))

    def fractions(self, totals: Floats) -> tuple[Floats, Floats]:
        """Return each class's numerator and denominator, for each column of summed counts."""
        correct, predicted, gold = totals[0::3], totals[1::3], totals[2::3]
        if self.formula == "precision":
            return correct, predicted
        return correct, gold if self.formula == "recall" else (predicted + gold) / 2

    def scores(self, totals: Floats) -> Floats:
        """Return the metric in percent, for each column of summed counts."""
        correct, whole = self.fractions(totals)
        shares = np.divide(correct, whole, out=np.zeros_like(whole), where=whole > 0)
        percent: Floats = 100 * shares.sum(0) / np.maximum(1, (whole > 0).sum(0))
        return percent


class Sums(NamedTuple):
    """The statistics behind a SumMeasure, with the methods of a Tally."""

    formula: Callable[..., Floats]
    counts: sparse.csr_array  # a row for each statistic, and a column for each example
    classes: Classes = {}

    def counts_by(self, _classes: Classes) -> sparse.csr_array:
        return self.counts

    def scores(self, totals: Floats) -> Floats:
        return self.formula(*totals)


def tally_of(measure: Measure) -> Tally | Sums:
    if isinstance(measure, SetMeasure):
        return Tally.of(measure)
    return Sums(measure.formula, sparse.csr_array(np.array(measure.items, float).T))
