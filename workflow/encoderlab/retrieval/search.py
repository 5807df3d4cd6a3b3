"""Find each query's best documents exactly, with only one block of their vectors in memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from encoderlab import files

VALUES_PER_BLOCK = 2**23  # of a block's vectors, and of its scores for all queries

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]


def write_vectors(path: Path, blocks: Iterable[Vectors], count: int, width: int) -> None:
    """Write `count` vectors as one .npy file, without holding them all."""
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            block.astype("<f4").tofile(file)


def best(queries: Vectors, shards: Sequence[Path], depth: int) -> tuple[Rows, Vectors]:
    """Return each query's best rows and their dot products, in no order: (queries, depth).

    The rows are counted through the shards. Of equal documents, the earlier ones are kept.
    """
    rows, scores = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32)
    start = 0
    for block in _blocks(shards, max(depth, VALUES_PER_BLOCK // max(queries.shape))):
        found = queries @ block.T
        if scores.shape[1] == depth:  # Few of a later block beat a query's worst so far.
            places, found = _above(found, scores.min(1, keepdims=True))
        else:
            places = np.broadcast_to(np.arange(len(block)), found.shape)
        rows, scores = np.hstack([rows, start + places]), np.hstack([scores, found])
        if scores.shape[1] > depth:
            kept = _highest(scores, depth)
            rows, scores = rows[kept].reshape(-1, depth), scores[kept].reshape(-1, depth)
        start += len(block)
    return rows, scores


def _blocks(shards: Sequence[Path], size: int) -> Iterator[Vectors]:
    """Yield the vectors in blocks. Each is mapped anew, so that the last one's pages are let go."""
    for path in shards:
        for start in range(0, len(np.load(path, mmap_mode="r")), size):
            yield np.asarray(np.load(path, mmap_mode="r")[start : start + size])


def _above(scores: Vectors, least: Vectors) -> tuple[Rows, Vectors]:
    """Return the places and the values of each row's scores above its least, padded with -inf."""
    queries, places = np.divmod(np.flatnonzero(scores > least), scores.shape[1])
    slots = np.arange(len(queries)) - queries.searchsorted(queries)
    shape = len(scores), int(slots.max(initial=-1)) + 1
    kept_places, kept = np.zeros(shape, np.int64), np.full(shape, -np.inf, np.float32)
    kept_places[queries, slots], kept[queries, slots] = places, scores[queries, places]
    return kept_places, kept


def _highest(scores: Vectors, count: int) -> NDArray[np.bool_]:
    """Mark each row's `count` highest scores, and of equal ones the first."""
    least = np.partition(scores, -count, axis=1)[:, -count, None]
    higher, equal = scores > least, scores == least
    room = count - higher.sum(1, keepdims=True)
    marked: NDArray[np.bool_] = higher | (equal & (equal.cumsum(1, np.int32) <= room))
    return marked
