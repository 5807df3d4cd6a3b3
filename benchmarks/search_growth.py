"""Search random vectors for a thousand queries, and print the time and memory at each size."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from encoderlab.retrieval import search
from encoderlab.retrieval.documents import DOCUMENTS, Document, Documents, write
from encoderlab.scoring.ranking import DEPTH
from measuring import measure

SIZES, QUERIES, WIDTH, PER_SHARD = (100_000, 300_000, 1_000_000), 1000, 384, 50_000


def vectors(count: int, seed: int) -> search.Vectors:
    return np.random.default_rng(seed).standard_normal((count, WIDTH), np.float32)


def search_here() -> None:
    started = time.perf_counter()
    shards = list(map(search.Shard.at, sorted(Path().glob("*.npy"))))
    rows, _ = search.best(vectors(QUERIES, 0), shards, DEPTH)
    Documents(Path(DOCUMENTS)).ids(np.unique(rows).tolist())
    print(time.perf_counter() - started)


def main() -> None:
    for size in SIZES:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write(folder / DOCUMENTS, (Document(f"d{at}", "A text.") for at in range(size)))
            for at in range(size // PER_SHARD):
                blocks = [vectors(PER_SHARD, at + 1)]
                search.Shard.written(folder / f"{at:03}.npy", blocks, (PER_SHARD, WIDTH))
            found = measure([sys.executable, str(Path(__file__).absolute()), "--here"], folder)
        print(
            f"{size:,} documents: {float(found.output):.1f} s, {found.megabytes:,} MB", flush=True
        )


if __name__ == "__main__":
    search_here() if "--here" in sys.argv else main()
