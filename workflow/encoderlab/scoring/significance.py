"""How far a score would move with other test examples and other seeds.

Examples are resampled, the same way for every system, so differences are paired. Seeds are too
few to resample. Their variance is added instead, under Student's t, as Banerjee combines two.
Resampling is too sure of a small sample, which `small_samples` and `randomization` allow for.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from encoderlab.scoring import randomization, small_samples
from encoderlab.scoring.metrics import Measure, SumMeasure
from encoderlab.scoring.tallies import WEIGHTS_AT_ONCE, Floats, Sums, Tally, tally_of

RESAMPLES = 2000
LEVEL = 0.05
_Z = float(special.ndtri(1 - LEVEL / 2))
_FAR = 7.0  # standard errors


class Estimate(NamedTuple):
    values: Floats  # of each seed
    draws: Floats  # (seeds, resamples)
    tallies: Sequence[Tally | Sums] = ()  # of each seed
    bounds: tuple[float, float] = (0.0, 100.0)

    @property
    def value(self) -> float:
        return float(self.values.mean())

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval, which always holds the value."""
        added, freedom = _from_seeds([self])
        reach, bias = self._from_examples()
        reach = np.sqrt(reach**2 + added * special.stdtrit(freedom, LEVEL / 2) ** 2)
        below, above = reach * small_samples.narrowing(bias, reach.mean() / _Z, LEVEL)
        low, high = self.bounds
        return max(low, self.value - below), min(high, self.value + bias + above)

    def _from_examples(self) -> tuple[Floats, float]:
        """Return how far other examples move the score down and up, and by how much it is low."""
        draws = self.draws.mean(0)
        ends = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
        tallies = [tally for tally in self.tallies if isinstance(tally, Tally)]
        if tallies and all(tally.classes for tally in tallies):
            # Resamples repeat examples, so they score lower still. Only their spread is used.
            missed = np.mean([small_samples.macro_reach(tally, _Z) for tally in tallies], 0)
            bias = float(np.mean([small_samples.macro_bias(tally) for tally in tallies]))
            # With small classes that spread is too narrow, and the jackknife's as much too wide.
            jackknife = sum(map(small_samples.macro_error, tallies))
            widening = math.sqrt(max(1.0, jackknife / max(1e-9, self.draws.std(1).sum())))
            return np.hypot((ends - draws.mean()) * widening, missed), bias
        reach = np.maximum(0, (ends - self.value) * [-1, 1])
        wilson = [small_samples.micro_reach(tally, draws.var(), _Z) for tally in tallies]
        return np.maximum(reach, np.mean(wilson or [reach], 0)), 0.0


def estimates(systems: Sequence[Sequence[Measure]], resamples: int = RESAMPLES) -> list[Estimate]:
    """Bootstrap each system. It has one measure a seed, and all are of the same examples."""
    tallies = [[tally_of(measure) for measure in seeds] for seeds in systems]
    flat, size = [tally for seeds in tallies for tally in seeds], len(systems[0][0].items)
    random, draws = np.random.default_rng(0), np.empty((len(flat), resamples))
    step = max(1, WEIGHTS_AT_ONCE // size)
    for start in range(0, resamples, step):
        count = min(step, resamples - start)
        picks = random.integers(size, size=(count, size)) * count + np.arange(count)[:, None]
        weights = np.bincount(picks.ravel(), minlength=size * count).reshape(size, count) * 1.0
        for row, tally in enumerate(flat):
            draws[row, start : start + count] = tally.scores(tally.counts @ weights)
    parts = np.split(draws, np.cumsum([len(seeds) for seeds in systems])[:-1])
    return [
        Estimate(np.array([measure.value for measure in seeds]), part, own, _bounds(seeds[0]))
        for seeds, part, own in zip(systems, parts, tallies, strict=True)
    ]


def _bounds(measure: Measure) -> tuple[float, float]:
    return measure.bounds if isinstance(measure, SumMeasure) else (0.0, 100.0)


def p_values(rivals: Sequence[Estimate], lower_is_better: bool = False) -> list[float | None]:
    """Return each system's p-value against the best; None for the best.

    The best is picked after the fact, so every pair could have been the one compared. Tukey's
    range allows for that: among equal systems, any is marked in one table of twenty.
    """
    best = (min if lower_is_better else max)(rivals, key=lambda estimate: estimate.value)
    return [
        None if other is best else _range_tail(_z(best, other), len(rivals)) for other in rivals
    ]


def _z(first: Estimate, second: Estimate) -> float:
    """Return the normal deviate that is as rare as their difference.

    The examples add the bootstrap's variance, or more if the randomization test is less sure.
    """
    if math.isclose(first.value, second.value):
        return 0.0
    variance = float((first.draws.mean(0) - second.draws.mean(0)).var())
    if first.tallies and second.tallies:
        if (deviate := randomization.deviate(first.tallies, second.tallies)) <= 0:
            return 0.0
        variance = max(variance, ((first.value - second.value) / deviate) ** 2)
    added, freedom = _from_seeds([first, second])

    def excess(z: float) -> float:
        """Above zero if an interval that wide holds their difference."""
        t = float(special.stdtrit(freedom, special.ndtr(-z)))
        return z**2 * variance + t**2 * added - (first.value - second.value) ** 2

    return float(optimize.brentq(excess, 0, _FAR)) if excess(_FAR) > 0 else _FAR


def _range_tail(z: float, count: int) -> float:
    """Return the chance that two of `count` normal scores lie `z` standard errors apart."""
    return float(stats.studentized_range.sf(z * math.sqrt(2), count, math.inf))


def _from_seeds(systems: list[Estimate]) -> tuple[float, float]:
    """The variance that seeds add to that of the examples, and its degrees of freedom."""
    added = whole = doubt = 0.0
    for values, draws, *_ in systems:
        if (seeds := len(values)) > 1:
            # Seeds differ on these examples partly by chance, which resampling has counted.
            counted = (draws - draws.mean(1, keepdims=True)).var(0, ddof=1).mean()
            spread = values.var(ddof=1)
            added += max(0.0, spread - counted) / seeds
            whole, doubt = whole + spread, doubt + spread**2 / (seeds - 1)
    return added, whole**2 / doubt if added else 1.0
