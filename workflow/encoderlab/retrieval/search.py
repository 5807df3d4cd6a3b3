"""Find each query's best documents exactly, with only one block of their vectors in memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from encoderlab import files

VALUES_PER_BLOCK = 2**23  # of a block's vectors, and of its scores for all queries

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]


class Shard(NamedTuple):
    """A shard is a .npy file of vectors. One without a name ends with its process."""

    file: Path | IO[bytes]
    shape: tuple[int, int]
    header: int  # bytes

    @classmethod
    def at(cls, path: Path) -> "Shard":
        mapped = np.load(path, mmap_mode="r")
        return cls(path.resolve(), mapped.shape, mapped.offset)

    @classmethod
    def written(
        cls, path: Path | None, blocks: Iterable[Vectors], shape: tuple[int, int]
    ) -> "Shard":
        """Write vectors without holding them all, to a path or else to a file without a name."""
        with ExitStack() as stack:
            scratch = path and stack.enter_context(files.replacing(path))
            file = stack.enter_context(scratch.open("wb")) if scratch else TemporaryFile()  # noqa: SIM115
            layout = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, layout)
            header = file.tell()
            file.writelines(block.astype("<f4").tobytes() for block in blocks)
            file.flush()
        return cls(path or file, shape, header)

    def save(self, path: Path) -> None:
        if isinstance(self.file, Path):
            files.link(self.file, path)
        else:
            self.written(path, self.blocks(VALUES_PER_BLOCK // self.shape[1]), self.shape)

    def blocks(self, size: int) -> Iterator[Vectors]:
        """Yield its vectors. Each block is mapped anew, so that the last one's pages are let go."""
        count, width = self.shape
        for start in range(0, count, size):
            offset, shape = self.header + 4 * width * start, (min(size, count - start), width)
            yield np.asarray(np.memmap(self.file, "<f4", "r", offset, shape))


def best(queries: Vectors, shards: Sequence[Shard], depth: int) -> tuple[Rows, Vectors]:
    """Return each query's best rows and their dot products, in no order: (queries, depth).

    The rows are counted through the shards. Of equal documents, the earlier ones are kept.
    """
    rows, scores = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32)
    start, size = 0, max(depth, VALUES_PER_BLOCK // max(queries.shape))
    for block in (block for shard in shards for block in shard.blocks(size)):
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
