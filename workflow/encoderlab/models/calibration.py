"""Scale a model's logits so that its confidences match how often it is right on held-out rows."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHARPNESSES: list[float] = np.geomspace(1 / 8, 32, 33).round(3).tolist()  # inverse temperatures

Confidences = Callable[[float], NDArray[Any]]  # of the held-out rows, at a sharpness


def best_sharpness(confidences: Confidences, is_right: NDArray[np.bool_]) -> float:
    """Return the factor on the logits whose confidences have the lowest Brier score.

    Of equally good ones, that nearest to 1 wins.
    """
    score = _brier_score(confidences, is_right)
    return min(_SHARPNESSES, key=lambda x: (score(x), abs(np.log(x))))


def nearest_best_sharpness(confidences: Confidences, is_right: NDArray[np.bool_]) -> float:
    """Step away from 1 until the Brier score rises. This suits confidences that are slow to get."""
    score, start = cache(_brier_score(confidences, is_right)), _SHARPNESSES.index(1)
    tried = [1.0]
    for steps in (_SHARPNESSES[start::-1], _SHARPNESSES[start:]):
        for previous, sharpness in pairwise(steps):
            if not score(sharpness) <= score(previous):
                break
            tried.append(sharpness)
    return min(tried, key=score)


def _brier_score(confidences: Confidences, is_right: NDArray[np.bool_]) -> Callable[[float], float]:
    """Smooth the targets as Platt scaling does, so that a few right answers prove no certainty."""
    margin = 1 / (len(is_right) + 2)
    targets = np.where(is_right, 1 - margin, margin)
    return lambda sharpness: float(((confidences(sharpness) - targets) ** 2).sum())
