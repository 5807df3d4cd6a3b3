"""Group sequences of similar length into batches, to minimise padding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.windowing import Integers, Window, WindowedText

TOKENS_PER_SHARD = 8192
GPU_TOKENS_PER_BATCH = 16_384  # when predicting
LENGTH_JITTER = 0.1  # lets neighbouring lengths mix, so batches differ from epoch to epoch


def epoch_batches(lengths: Sequence[int], size: int, seed: int, epoch: int) -> list[list[int]]:
    """Return one epoch's batches of indices, which depend only on the seed and the epoch."""
    random = np.random.default_rng([seed, epoch])
    keys = np.array(lengths) * random.uniform(1, 1 + LENGTH_JITTER, len(lengths))
    order = np.argsort(keys, kind="stable").tolist()
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return [batches[index] for index in random.permutation(len(batches))]


def token_budget_batches(
    indices: Iterable[int], lengths: Sequence[int], budget: int, most_padding: float = inf
) -> Iterator[list[int]]:
    """Yield groups of indices, shortest first, with at most `budget` tokens after padding."""
    group: list[int] = []
    tokens = 0
    for index in sorted(indices, key=lengths.__getitem__):
        padded = len(group) * lengths[index]
        if group and (padded + lengths[index] > budget or padded - tokens > most_padding):
            yield group
            group, tokens = [], 0
        group.append(index)
        tokens += lengths[index]
    if group:
        yield group


def shards(texts: Sequence[WindowedText]) -> list[list[Window]]:
    """Group windows of equal length, since padding slows a CPU and changes the output in bf16.

    Whole texts are kept apart from the windows of longer texts, so that their shards are the same
    for every `seq_len` that they fit in.
    """
    groups = defaultdict(list)
    for text in texts:
        for window in text.windows:
            groups[len(window.ids), len(text.windows) > 1 or text.truncated].append(window)
    return [
        shard
        for (length, _), group in sorted(groups.items())
        for shard in split_evenly(group, TOKENS_PER_SHARD // length)
    ]


def group_shards(shards: list[list[Window]], on_gpu: bool) -> list[list[list[Window]]]:
    """Group the sorted shards that a transformer reads together. Only a GPU gains from padding."""
    groups: list[list[list[Window]]] = []
    rows = 0
    for shard in shards:
        rows += len(shard)
        if not (groups and on_gpu) or rows * len(shard[0].ids) > GPU_TOKENS_PER_BATCH:
            groups.append([])
            rows = len(shard)
        groups[-1].append(shard)
    return groups


def split_evenly(windows: list[Window], most: int) -> list[list[Window]]:
    """Split windows into the fewest parts of nearly equal size that have at most `most` each."""
    parts = -(-len(windows) // max(1, most))
    borders = [len(windows) * part // parts for part in range(parts + 1)]
    return [windows[start:stop] for start, stop in pairwise(borders)]


def pad_batch(rows: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack arrays into one batch, padded with zeros to the longest."""
    batch = np.zeros((len(rows), max(map(len, rows)), *rows[0].shape[1:]), rows[0].dtype)
    for target, row in zip(batch, rows, strict=True):
        target[: len(row)] = row
    return batch


def padded_batches(
    rows: Sequence[NDArray[Any]], budget: int
) -> Iterator[tuple[list[int], NDArray[Any], Integers]]:
    """Yield (indices, padded batch, lengths) for groups of non-empty rows within `budget`."""
    lengths = [len(row) for row in rows]
    non_empty = [at for at, length in enumerate(lengths) if length]
    for group in token_budget_batches(non_empty, lengths, budget):
        own = [rows[index] for index in group]
        yield group, pad_batch(own), np.array(list(map(len, own)))
