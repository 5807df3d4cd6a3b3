"""Batches of similar length, so that little work goes into padding."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

LENGTH_JITTER = 0.1  # lets neighbouring lengths mix, so batches differ from epoch to epoch


def shuffled(lengths: Sequence[int], size: int, seed: int, epoch: int) -> list[list[int]]:
    """One epoch's batches of indices; a function of the seed and the epoch alone."""
    random = np.random.default_rng([seed, epoch])
    keys = np.array(lengths) * random.uniform(1, 1 + LENGTH_JITTER, len(lengths))
    order = np.argsort(keys, kind="stable").tolist()
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return [batches[index] for index in random.permutation(len(batches))]


def bounded(indices: Iterable[int], lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Groups, shortest first, that hold at most `budget` positions once they are padded."""
    group: list[int] = []
    for index in sorted(indices, key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[index] > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group
