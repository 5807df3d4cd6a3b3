"""Score predicted numbers by Spearman's and Pearson's correlation, and by RMSE.

A correlation is 0 where the predictions, or the gold scores, are all equal.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from encoderlab.scoring.metrics import SumMeasure, WeightedMeasure

BOUNDS = (-100.0, 100.0)
FEW_RANKS = 100  # with more, the bootstrap alone covers the truth
_NO_VARIANCE = 1e-12

Floats = NDArray[np.float64]


def pearson(gold: Sequence[float], predicted: Sequence[float]) -> SumMeasure:
    """Return Pearson's r. Both sides are standardised, so no system's scale sways the test."""
    x, y = _standardised(gold), _standardised(predicted)
    items = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], 1)
    value = float(_correlation(*items.sum(0))) if len(x) else 0.0
    least = partial(_fisher, value, len(x), 1.0)
    return SumMeasure(_correlation, list(map(tuple, items.tolist())), BOUNDS, least)


def spearman(gold: Sequence[float], predicted: Sequence[float]) -> WeightedMeasure:
    """Return Spearman's rho. Equal values share their mean rank, in a resample too."""

    def formula(weights: Floats) -> Any:
        x, y = _ranks(gold, weights), _ranks(predicted, weights)
        return _correlation(*((weights * term).sum(0) for term in (1, x, y, x * x, y * y, x * y)))

    value = float(formula(np.ones((len(gold), 1)))[0]) if gold else 0.0
    inflation = 1 + (value / 100) ** 2 / 2  # of the variance, after Bonett and Wright
    least = partial(_fisher, value, len(gold), inflation) if len(gold) < FEW_RANKS else None
    return WeightedMeasure(formula, gold, value, BOUNDS, least)


def rmse(gold: Sequence[float], predicted: Sequence[float]) -> SumMeasure:
    squares = [(wanted - found) ** 2 for wanted, found in zip(gold, predicted, strict=True)]
    items: list[tuple[float, ...]] = [(square, 1) for square in squares]
    return SumMeasure(_root_of_mean, items, (0, math.inf), partial(_chi_squared, squares))


def _root_of_mean(total: Any, count: Any) -> Any:
    return np.sqrt(np.maximum(0, total) / count)


def _standardised(values: Sequence[float]) -> Floats:
    array: Floats = np.array(values, float)
    if len(set(values)) < 2:
        return np.zeros_like(array)
    array -= array.mean()
    array /= array.std()
    return array


def _correlation(size: Any, x: Any, y: Any, xx: Any, yy: Any, xy: Any) -> Any:
    """Return Pearson's r times 100, from the sums of two variables and of their products."""
    first, second = xx / size - (x / size) ** 2, yy / size - (y / size) ** 2
    spread = np.where(np.minimum(first, second) > _NO_VARIANCE, first * second, np.inf)
    return 100 * np.clip((xy / size - x * y / size**2) / np.sqrt(spread), -1, 1)


def _ranks(values: Sequence[float], weights: Floats) -> Floats:
    """Return each example's rank in each resample, as a share of its size, centred on zero."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    below = np.cumsum(weights[np.argsort(groups)], 0)[np.cumsum(counts) - 1]
    middles = below - np.diff(below, axis=0, prepend=0) / 2
    ranks: Floats = middles[groups] / len(values) - 0.5
    return ranks


def _fisher(
    value: float, size: int, inflation: float, z: float, least_variance: float
) -> tuple[float, float]:
    """Return Fisher's interval for a correlation."""
    if size <= 3:
        return BOUNDS
    centre = math.atanh(min(1 - 1e-12, max(-1 + 1e-12, value / 100)))
    slope = 100 / math.cosh(centre) ** 2  # of the correlation, against Fisher's transform of it
    margin = z * math.sqrt(max(inflation / (size - 3), least_variance / max(1, slope) ** 2))
    return 100 * math.tanh(centre - margin), 100 * math.tanh(centre + margin)


def _chi_squared(squares: Sequence[float], z: float, least_variance: float) -> tuple[float, float]:
    """Return the interval of RMSE under normal errors, with fewer degrees for heavy tails."""
    from scipy import special  # slow to import

    size, mean = len(squares), float(np.mean(squares))
    freedom = min(size, 2 * size * mean**2 / variance) if (variance := np.var(squares)) else size
    if least_variance and mean:
        freedom = min(freedom, mean / 2 / least_variance)
    low, high = special.chdtri(freedom, special.ndtr([-z, z]))
    return math.sqrt(mean * freedom / low), math.sqrt(mean * freedom / high)
