"""Find the weights with which the mean of the members' ballots comes closest to dev's answers.

The distance is the Brier score, or for scores the squared error. Unlike F1 it is smooth, so a
small dev split does not make the weights jump, and its minimum can be computed exactly.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from encoderlab.text.examples import Ballot, Option

LEAST_WEIGHT = 0.05  # A member with less is not worth its time in predicting.
_RIDGE = 1e-9  # Equal members get equal weights.


def best_weights(members: Sequence[Sequence[Ballot]], gold: Sequence[Ballot]) -> list[float]:
    """Return a weight for each member, which has a ballot for each example. They sum to 1."""
    products = np.zeros((len(members), len(members)))
    for right, *ballots in zip(gold, *members, strict=True):
        options = list(dict.fromkeys(x for ballot in [right, *ballots] for x in ballot))
        errors = np.array([[own.get(x, 0) - right.get(x, 0) for x in options] for own in ballots])
        products += errors @ errors.T
    kept, weights = list(range(len(members))), np.zeros(len(members))
    while (found := _on_simplex(products[np.ix_(kept, kept)])).min() < LEAST_WEIGHT:
        del kept[found.argmin()]
    weights[kept] = found
    return [float(weight) for weight in weights]


def _on_simplex(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """Minimise w·products·w over weights that are not negative and sum to 1.

    The solution with only a penalty on the sum differs from that by a factor.
    """
    from scipy.optimize import nnls  # An ensemble predicts without SciPy.

    size = len(products)
    root = np.linalg.cholesky(products / (products.trace() or 1) + _RIDGE * np.eye(size)).T
    weights: NDArray[np.float64] = nnls(np.vstack([root, np.ones(size)]), np.eye(size + 1)[-1])[0]
    return weights / float(weights.sum())


def mean_ballot(ballots: Iterable[Ballot], weights: Iterable[float]) -> Ballot:
    total: defaultdict[Option, float] = defaultdict(float)
    for ballot, weight in zip(ballots, weights, strict=True):
        for option, probability in ballot.items():
            total[option] += weight * probability
    return dict(total)
