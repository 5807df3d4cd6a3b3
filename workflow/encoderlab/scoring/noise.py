"""How far a score would move with other test examples and other seeds.

Examples are resampled, the same way for every system, so differences are paired. Seeds are too
few to resample. Their variance is added instead, under Student's t, as Banerjee combines two.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from encoderlab.scoring.metrics import Measure

RESAMPLES = 2000
LEVEL = 0.05
_WEIGHTS_AT_ONCE = 2_000_000
_FAR = 7.0  # standard errors

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    values: Floats  # of each seed
    draws: Floats  # (seeds, resamples)

    @property
    def value(self) -> float:
        return float(self.values.mean())

    def interval(self) -> tuple[float, float]:
        """With one seed, this is the bootstrap's percentile interval."""
        added, freedom = _from_seeds([self])
        reach = np.quantile(self.draws.mean(0), [LEVEL / 2, 1 - LEVEL / 2]) - self.value
        below, above = np.sqrt(reach**2 + added * special.stdtrit(freedom, LEVEL / 2) ** 2)
        return max(0.0, self.value - below), min(100.0, self.value + above)


def estimates(systems: Sequence[Sequence[Measure]], resamples: int = RESAMPLES) -> list[Estimate]:
    """For each system, one measure a seed. All are of the same examples."""
    flat = [measure for seeds in systems for measure in seeds]
    matrices, size = [_counts(measure) for measure in flat], len(flat[0].items)
    random, draws = np.random.default_rng(0), np.empty((len(flat), resamples))
    step = max(1, _WEIGHTS_AT_ONCE // size)
    for start in range(0, resamples, step):
        count = min(step, resamples - start)
        picks = random.integers(size, size=(count, size)) * count + np.arange(count)[:, None]
        weights = np.bincount(picks.ravel(), minlength=size * count).reshape(size, count) * 1.0
        for row, (measure, matrix) in enumerate(zip(flat, matrices, strict=True)):
            totals = (matrix @ weights).reshape(-1, 3, count)
            draws[row, start : start + count] = _formula(measure, *totals.transpose(1, 0, 2))
    parts = np.split(draws, np.cumsum([len(seeds) for seeds in systems])[:-1])
    return [
        Estimate(np.array([measure.value for measure in seeds]), part)
        for seeds, part in zip(systems, parts, strict=True)
    ]


def p_values(rivals: Sequence[Estimate]) -> list[float | None]:
    """Of each against the best, which has none.

    The best is picked after the fact, so every pair could have been the one compared. Tukey's
    range allows for that: among equal systems, any is marked in one table of twenty.
    """
    best = max(rivals, key=lambda estimate: estimate.value)
    return [
        None if other is best else _range_tail(_z(best, other), len(rivals)) for other in rivals
    ]


def _z(first: Estimate, second: Estimate) -> float:
    """The normal deviate that is as rare as their difference."""
    variance = float((first.draws.mean(0) - second.draws.mean(0)).var())
    added, freedom = _from_seeds([first, second])

    def excess(z: float) -> float:
        """Above zero if an interval that wide holds their difference."""
        t = float(special.stdtrit(freedom, special.ndtr(-z)))
        return z**2 * variance + t**2 * added - (first.value - second.value) ** 2

    if math.isclose(first.value, second.value):
        return 0.0
    return float(optimize.brentq(excess, 0, _FAR)) if excess(_FAR) > 0 else _FAR


def _range_tail(z: float, count: int) -> float:
    """The chance that two of `count` normal scores lie `z` standard errors apart."""
    lowest = np.linspace(-8, 8, 3201)
    within = special.ndtr(lowest + z * math.sqrt(2)) - special.ndtr(lowest)
    density = np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi)
    return max(0.0, 1 - count * float(np.trapezoid(density * within ** (count - 1), lowest)))


def _from_seeds(systems: list[Estimate]) -> tuple[float, float]:
    """The variance that seeds add to that of the examples, and its degrees of freedom."""
    added = whole = doubt = 0.0
    for values, draws in systems:
        if (seeds := len(values)) > 1:
            # Seeds differ on these examples partly by chance, which resampling has counted.
            counted = (draws - draws.mean(1, keepdims=True)).var(0, ddof=1).mean()
            spread = values.var(ddof=1)
            added += max(0.0, spread - counted) / seeds
            whole, doubt = whole + spread, doubt + spread**2 / (seeds - 1)
    return added, whole**2 / doubt if added else 1.0


def _counts(measure: Measure) -> sparse.csr_array:
    """Three rows (correct, predicted, gold) for each class, and a column for each example."""
    classes: dict[Hashable, int] = {}
    rows, columns = [], []
    for column, (gold, found) in enumerate(measure.items):
        for row, items in enumerate([gold & found, found, gold]):
            for item in items:
                own = classes.setdefault(item, len(classes)) if measure.formula == "macro" else 0
                rows.append(3 * own + row)
                columns.append(column)
    shape = 3 * max(1, len(classes)), len(measure.items)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _formula(measure: Measure, correct: Floats, predicted: Floats, gold: Floats) -> Floats:
    whole = {"precision": predicted, "recall": gold}.get(measure.formula, (predicted + gold) / 2)
    shares = np.divide(correct, whole, out=np.zeros_like(whole), where=whole > 0)
    percent: Floats = 100 * shares.sum(0) / np.maximum(1, (whole > 0).sum(0))
    return percent
