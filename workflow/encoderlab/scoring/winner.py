"""Correct the score of the system that was picked for being the best on the same examples.

The best of several noisy scores is too high. As in Tsamardinos et al.'s bootstrap bias correction,
each resample picks a winner, which is then scored on the groups that the resample left out.
"""

from collections.abc import Sequence

import numpy as np

from encoderlab.scoring.bootstrap import RESAMPLES, Estimate
from encoderlab.scoring.resampling import Floats


def optimism(rivals: Sequence[Estimate], lower_is_better: bool = False) -> float:
    """Return what to subtract from the best score. It is zero if that system always wins."""
    picked, held_out = [], []
    for weights in rivals[0].tallies[0].groups.resamples(RESAMPLES):
        weights = weights[:, ~weights.all(0)]
        drawn = _scores(rivals, weights)
        picked.append(drawn.argmin(0) if lower_is_better else drawn.argmax(0))
        held_out.append(_scores(rivals, (weights == 0) * 1.0))
    winners, scores = np.concatenate(picked), np.hstack(held_out)
    if not len(winners):  # There is only one group.
        return 0.0
    # A metric such as macro F1 is lower on fewer examples, which is no effect of picking.
    values = np.array([rival.value for rival in rivals])
    scores += (values - scores.mean(1))[:, None]
    best = values.min() if lower_is_better else values.max()
    return float(best - scores[winners, np.arange(len(winners))].mean())


def _scores(rivals: Sequence[Estimate], weights: Floats) -> Floats:
    """Return each system's mean score over its seeds, as an array (systems, resamples)."""
    each = ([tally.scores(tally.counts @ weights) for tally in one.tallies] for one in rivals)
    return np.array([np.mean(seeds, 0) for seeds in each])
