"""Cover a text that is longer than the model's sequence length with overlapping windows."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple


class WindowRange(NamedTuple):
    """A window reads the positions in `seen`, and predicts for those in `owned`."""

    seen: range
    owned: range


def window_ranges(length: int, size: int, *, truncate: bool = False) -> list[WindowRange]:
    """Return evenly spaced windows of `size` that overlap by at least a quarter.

    Each position is owned by the one window in which it lies furthest from an edge.
    """
    if length <= size or truncate:
        first = range(min(length, size))
        return [WindowRange(first, first)] if first else []
    steps = ceil((length - size) / (size - size // 4))
    starts = [step * (length - size) // steps for step in range(steps + 1)]
    borders = [0, *((left + size + right) // 2 for left, right in pairwise(starts)), length]
    return [
        WindowRange(range(start, start + size), range(*owned))
        for start, owned in zip(starts, pairwise(borders), strict=True)
    ]
