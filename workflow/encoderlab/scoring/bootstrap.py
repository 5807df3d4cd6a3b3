"""Bootstrap a score's confidence interval, over test examples and over seeds.

Groups of examples are resampled, the same way for every system, so differences are paired. Seeds
are too few to resample. Their variance is added under Student's t, as Banerjee combines two.
Resampling is too sure of a small sample, which `small_samples` and `paired_test` allow for.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from encoderlab.scoring import small_samples
from encoderlab.scoring.metrics import Measure
from encoderlab.scoring.resampling import Floats, Groups
from encoderlab.scoring.tallies import Tally

RESAMPLES = 2000
LEVEL = 0.05
_Z = float(special.ndtri(1 - LEVEL / 2))


class Estimate(NamedTuple):
    values: Floats  # of each seed
    draws: Floats  # (seeds, resamples)
    tallies: Sequence[Tally] = ()  # of each seed
    bounds: tuple[float, float] = (0.0, 100.0)

    @property
    def value(self) -> float:
        return float(self.values.mean())

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval, which always holds the value."""
        added, freedom = seed_variance([self])
        reach, bias = self._from_examples()
        reach = np.sqrt(reach**2 + added * special.stdtrit(freedom, LEVEL / 2) ** 2)
        below, above = reach * small_samples.narrowing(bias, reach.mean() / _Z, LEVEL)
        low, high = self.bounds
        return max(low, self.value - below), min(high, self.value + bias + above)

    def _from_examples(self) -> tuple[Floats, float]:
        """Return the lower and upper margins from sampling examples, and the downward bias."""
        draws = self.draws.mean(0)
        ends = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
        tallies = self.tallies
        if tallies and all(tally.formula == "macro" and tally.classes for tally in tallies):
            # Resamples repeat examples, so they score lower still. Only their spread is used.
            missed = np.mean([small_samples.macro_reach(tally, _Z) for tally in tallies], 0)
            bias = float(np.mean([small_samples.macro_bias(tally) for tally in tallies]))
            # With small classes that spread is too narrow, and the jackknife's as much too wide.
            jackknife = sum(map(small_samples.macro_error, tallies))
            widening = math.sqrt(max(1.0, jackknife / max(1e-9, self.draws.std(1).sum())))
            return np.hypot((ends - draws.mean()) * widening, missed), bias
        reach = np.maximum(0, (ends - self.value) * [-1, 1])
        least = [small_samples.least_reach(tally, draws.var(), _Z) for tally in tallies]
        return np.maximum(reach, np.mean(least or [reach], 0)), 0.0


def estimates(
    systems: Sequence[Sequence[Measure]],
    resamples: int = RESAMPLES,
    groups: Sequence[int] | None = None,
) -> list[Estimate]:
    """Bootstrap each system's score. A system has one measure for each seed.

    All measures must be of the same examples. Those with one number in `groups` count as one.
    """
    grouped = Groups.of(len(systems[0][0].items), groups)
    tallies = [[Tally.of(measure, grouped) for measure in seeds] for seeds in systems]
    flat = [tally for seeds in tallies for tally in seeds]
    blocks = grouped.resamples(resamples)
    draws = np.hstack([[tally.scores(tally.counts @ x) for tally in flat] for x in blocks])
    draws += (draws - draws.mean(1, keepdims=True)) * (grouped.widening(LEVEL) - 1)
    parts = np.split(draws, np.cumsum([len(seeds) for seeds in systems])[:-1])
    return [
        Estimate(np.array([measure.value for measure in seeds]), part, own, seeds[0].bounds)
        for seeds, part, own in zip(systems, parts, tallies, strict=True)
    ]


def seed_variance(systems: list[Estimate]) -> tuple[float, float]:
    """Return the variance that seeds add to that of the examples, and its degrees of freedom."""
    added = whole = doubt = 0.0
    for values, draws, *_ in systems:
        if (seeds := len(values)) > 1:
            # Seeds differ on these examples partly by chance, which resampling has counted.
            counted = (draws - draws.mean(1, keepdims=True)).var(0, ddof=1).mean()
            spread = values.var(ddof=1)
            added += max(0.0, spread - counted) / seeds
            whole, doubt = whole + spread, doubt + spread**2 / (seeds - 1)
    return added, whole**2 / doubt if added else 1.0
