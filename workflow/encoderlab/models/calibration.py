"""Scale a model's logits so that its confidences match how often it is right on held-out rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Inverse temperatures. Of equally good ones the first wins, so those near 1 come first.
_SHARPNESSES = sorted(np.geomspace(1 / 8, 32, 33).round(3).tolist(), key=lambda x: abs(np.log(x)))


def best_sharpness(
    confidences: Callable[[float], NDArray[Any]], is_right: NDArray[np.bool_]
) -> float:
    """Return the factor on the logits whose confidences have the lowest Brier score.

    The targets are smoothed as in Platt scaling, so that a few right answers prove no certainty.
    """
    margin = 1 / (len(is_right) + 2)
    targets = np.where(is_right, 1 - margin, margin)
    return float(min(_SHARPNESSES, key=lambda x: ((confidences(x) - targets) ** 2).sum()))
