"""A tally has a metric's counts by group of examples, and gives its value for any resample."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from encoderlab.scoring.metrics import (
    Measure,
    SetMeasure,
    ShareMeasure,
    SumMeasure,
    WeightedMeasure,
    denominator,
    matthews,
)
from encoderlab.scoring.resampling import Floats, Groups

Classes = dict[Hashable, int]


class Tally(NamedTuple):
    """The counts behind a measure form a matrix, which a resample's weights multiply.

    A column is a group of examples. The rows are a SumMeasure's statistics, a WeightedMeasure's
    examples, or else the correct, predicted and gold items of each class.
    """

    measure: Measure
    classes: Classes  # the number of each; empty unless the metric tells classes apart
    counts: sparse.csr_array
    groups: Groups

    @classmethod
    def of(cls, measure: Measure, groups: Groups) -> "Tally":
        classes, by_example = _counts(measure)
        return cls(measure, classes, (by_example @ groups.members).sorted_indices(), groups)

    @property
    def formula(self) -> str | None:
        """Return the name of a formula over correct, predicted and gold items, if it is one."""
        if isinstance(self.measure, SetMeasure):
            return self.measure.formula
        return "recall" if isinstance(self.measure, ShareMeasure) else None

    def counts_by(self, classes: Classes) -> sparse.csr_array:
        """Return the counts under another numbering, which has all of these classes."""
        if not self.classes:
            return self.counts
        numbers, cells = np.array([classes[name] for name in self.classes]), self.counts.tocoo()
        rows = 3 * numbers[cells.row // 3] + cells.row % 3
        return sparse.csr_array((cells.data, (rows, cells.col)), (3 * len(classes), cells.shape[1]))

    def fractions(self, totals: Floats) -> tuple[Floats, Floats]:
        """Return each class's numerator and denominator, for each column of summed counts."""
        return totals[0::3], denominator(str(self.formula), totals[1::3], totals[2::3])

    def scores(self, totals: Floats) -> Floats:
        """Return the metric's value for each column of summed counts."""
        if isinstance(self.measure, SumMeasure):
            return np.asarray(self.measure.formula(*totals))
        if isinstance(self.measure, WeightedMeasure):
            return np.asarray(self.measure.formula(totals))
        if self.formula == "mcc":
            return np.asarray(matthews(totals.reshape(-1, 3, totals.shape[1])))
        correct, whole = self.fractions(totals)
        shares = np.divide(correct, whole, out=np.zeros_like(whole), where=whole > 0)
        percent: Floats = 100 * shares.sum(0) / np.maximum(1, (whole > 0).sum(0))
        return percent


def _counts(measure: Measure) -> tuple[Classes, sparse.csr_array]:
    """Return the number of each class, and the counts with a column for each example."""
    size = len(measure.items)
    if isinstance(measure, SumMeasure):
        return {}, sparse.csr_array(np.array(measure.items, float).T)
    if isinstance(measure, WeightedMeasure):
        return {}, sparse.eye_array(size, format="csr")
    if isinstance(measure, ShareMeasure):
        return {}, sparse.csr_array(np.vstack([measure.items, np.ones((2, size))]))
    classes: Classes = {}
    by_class = measure.formula in ("macro", "mcc")
    rows, columns = [], []
    for column, (gold, found) in enumerate(measure.items):
        for row, items in enumerate([gold & found, found, gold]):
            # Sets are in another order in each process, and sums must not be.
            for name in sorted(map(measure.class_of, items), key=str) if by_class else items:
                rows.append(3 * (classes.setdefault(name, len(classes)) if by_class else 0) + row)
                columns.append(column)
    shape = 3 * max(1, len(classes)), size
    return classes, sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
