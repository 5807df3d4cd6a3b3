"""Overlapping windows over a text that is longer than a model sees at once."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple


class Frame(NamedTuple):
    """The positions that a window sees, and those among them that it answers for."""

    seen: range
    owned: range


def frames(length: int, size: int, *, truncate: bool = False) -> list[Frame]:
    """Evenly spread full windows that share at least a quarter of their size.

    Each position is owned by the one window in which it lies furthest from an edge.
    """
    if length <= size or truncate:
        first = range(min(length, size))
        return [Frame(first, first)] if first else []
    steps = ceil((length - size) / (size - size // 4))
    starts = [step * (length - size) // steps for step in range(steps + 1)]
    borders = [0, *((left + size + right) // 2 for left, right in pairwise(starts)), length]
    return [
        Frame(range(start, start + size), range(*owned))
        for start, owned in zip(starts, pairwise(borders), strict=True)
    ]
