"""The paired randomization test, which holds for any number of examples.

If two systems are equally good, swapping their answers to an example changes nothing. The p-value
is the share of all ways to swap under which they differ at least as much as they do.
"""

from collections.abc import Sequence
from itertools import cycle
from math import inf, lcm

import numpy as np
from scipy import special

from encoderlab.scoring.tallies import WEIGHTS_AT_ONCE, Floats, Sums, Tally

ENUMERATED = 11  # Up to this many differing examples, every way to swap is tried.
_SWAPS = 2**ENUMERATED
_MANY = 200  # With more differing examples, the bootstrap of a micro-averaged metric is enough.
_FEW_AS_LARGE = 10  # A tail with fewer random swaps in it is taken from the normal curve.
_ROUNDING = 1e-9


def deviate(first: Sequence[Tally | Sums], second: Sequence[Tally | Sums]) -> float:
    """Return the normal deviate of the two-sided p-value, or infinity if no test is needed.

    Each system has one tally a seed. An example is swapped for all seeds at once.
    """
    names = dict.fromkeys(name for tally in [*first, *second] for name in tally.classes)
    classes = {name: number for number, name in enumerate(names)}
    ours, theirs = ([tally.counts_by(classes) for tally in side] for side in (first, second))
    pairs = list(zip(range(lcm(len(ours), len(theirs))), cycle(ours), cycle(theirs)))
    changes = [other - own for _, own, other in pairs]
    differing = np.flatnonzero(sum(abs(change).sum(0) for change in changes))
    size = len(differing)
    if size > _MANY and not classes:
        return inf
    changes = [change[:, differing] for change in changes]
    totals = [(own.sum(1)[:, None], other.sum(1)[:, None]) for _, own, other in pairs]

    def differences(swaps: Floats) -> Floats:
        found = np.zeros(swaps.shape[1])
        for (own, other), change in zip(totals, changes, strict=True):
            moved = change @ swaps
            found += first[0].scores(own + moved)
            found -= first[0].scores(other - moved)
        return abs(found)

    observed = differences(np.zeros((size, 1)))[0]
    if size <= ENUMERATED:
        every = (np.arange(2**size) >> np.arange(size)[:, None]) & 1
        return _of_p_value(float(np.mean(differences(every.astype(float)) >= observed - _ROUNDING)))
    random, step = np.random.default_rng(0), max(1, WEIGHTS_AT_ONCE // max(size, 3 * len(classes)))
    counts = [min(step, _SWAPS - start) for start in range(0, _SWAPS, step)]
    null = np.concatenate(
        [differences(random.integers(2, size=(size, n), dtype=bool).astype(float)) for n in counts]
    )
    if (as_large := int(np.sum(null >= observed - _ROUNDING))) >= _FEW_AS_LARGE:
        return _of_p_value((as_large + 1) / (_SWAPS + 1))
    normal = float(observed / max(_ROUNDING, np.sqrt(np.mean(null**2))))
    return min(normal, _of_p_value(2.0 ** (1 - size)))


def _of_p_value(p_value: float) -> float:
    return -float(special.ndtri(p_value / 2))
