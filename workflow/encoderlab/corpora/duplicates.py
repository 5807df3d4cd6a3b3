"""Find exact and near duplicates across shards with MinHash, in memory that has a fixed bound.

Each passage has a signature. Two passages whose signatures agree in a whole band are candidates,
and the later one is a duplicate if enough of the two signatures agrees. Candidates are found by
sorting all bands, which are first dealt into buckets on disk.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash

from encoderlab.corpora.words import Words, mixed, sums

BANDS, MINIMA_PER_BAND = 32, 4  # Four minima of 16 bits are one 64-bit number.
LEAST_SIMILARITY = 0.5  # the share of their shingles that near duplicates have in common
BUCKETS, KEYS_PER_BUCKET, SIGNATURES_AT_ONCE = 64, 500_000, 15_000

SIGNATURE = np.dtype([("digest", "u8"), ("minima", "u2", BANDS * MINIMA_PER_BAND)])
# A passage's number has its shard in the upper 32 bits, and its row in the lower ones.
_KEY, _PAIR = (np.dtype([(x, "u8"), (y, "u8")]) for x, y in [("key", "row"), ("row", "earlier")])
_SHARD, _ROW = np.uint64(32), np.uint64(2**32 - 1)


def signatures(found: Words) -> NDArray[Any]:
    """Return a signature for each passage. Those with the same words have the same digest."""
    shingles, offsets = found.shingles, found.shingle_offsets
    minima = RMinHash.digest_matrix_from_flat_token_hashes(
        shingles, offsets.astype(np.uint64), BANDS * MINIMA_PER_BAND, 0
    )
    made = np.empty(len(offsets) - 1, SIGNATURE)
    made["digest"] = sums(shingles, offsets)
    made["minima"] = np.array(minima.to_rows(), np.uint32).astype(np.uint16)
    return made


def find_candidates(signature_files: Sequence[Path], folder: Path) -> None:
    """Write a file for each shard, which pairs its rows with earlier ones that may be twins."""
    folder.mkdir(parents=True, exist_ok=True)
    for shard in range(len(signature_files)):
        (folder / str(shard)).write_bytes(b"")
    chunks = (keys for x, path in enumerate(signature_files) for keys in _band_keys(x, path))
    _pair_equal_keys(chunks, folder)


def twins(shard: int, signature_files: Sequence[Path], folder: Path) -> Iterator[tuple[int, bool]]:
    """Yield the rows of a shard that repeat an earlier passage, and whether they do so exactly."""
    pairs = _distinct(np.fromfile(folder / str(shard), _PAIR))
    own = np.fromfile(signature_files[shard], SIGNATURE)
    for other in np.unique(pairs["earlier"] >> _SHARD).tolist():
        with_other = pairs[pairs["earlier"] >> _SHARD == other]
        stored = np.memmap(signature_files[other], SIGNATURE, "r")
        for start in range(0, len(with_other), SIGNATURES_AT_ONCE):
            some = with_other[start : start + SIGNATURES_AT_ONCE]
            rows = some["row"] & _ROW
            ours, theirs = own[rows], stored[some["earlier"] & _ROW]
            is_exact = ours["digest"] == theirs["digest"]
            is_twin = (ours["minima"] == theirs["minima"]).mean(1) >= LEAST_SIMILARITY
            yield from zip(rows[is_twin].tolist(), is_exact[is_twin].tolist(), strict=True)


def _band_keys(shard: int, path: Path) -> Iterator[NDArray[Any]]:
    """Yield a key for the digest and for each band of a shard's signatures, with their rows."""
    salts, start = mixed(np.arange(BANDS + 1, dtype=np.uint64)), shard << int(_SHARD)
    for some in _chunks(path, SIGNATURE, SIGNATURES_AT_ONCE):
        keys = np.empty((len(some), BANDS + 1), _KEY)
        keys["key"] = mixed(some.view(np.uint64).reshape(keys.shape) ^ salts)
        keys["row"] = np.arange(start, start := start + len(some), dtype=np.uint64)[:, None]
        yield keys.ravel()


def _pair_equal_keys(chunks: Iterable[NDArray[Any]], folder: Path, depth: int = 0) -> None:
    """Deal the keys into buckets by some of their bits, and again until a bucket fits in memory."""
    with TemporaryDirectory(".tmp", ".", folder) as scratch:
        for keys in chunks:
            firsts = _firsts(keys, folder)
            _deal(firsts, firsts["key"] // BUCKETS**depth % BUCKETS, Path(scratch))
        for bucket in sorted(Path(scratch).iterdir()):
            if bucket.stat().st_size > KEYS_PER_BUCKET * _KEY.itemsize:
                _pair_equal_keys(_chunks(bucket, _KEY, KEYS_PER_BUCKET), folder, depth + 1)
            else:
                _firsts(np.fromfile(bucket, _KEY), folder)
            bucket.unlink()


def _chunks(path: Path, kind: np.dtype[Any], size: int) -> Iterator[NDArray[Any]]:
    with path.open("rb") as file:
        while len(some := np.fromfile(file, kind, size)):
            yield some


def _firsts(keys: NDArray[Any], folder: Path) -> NDArray[Any]:
    """Return the first row with each key, and pair all later rows with it in their shard's file."""
    _, first, group = np.unique(keys["key"], return_index=True, return_inverse=True)
    pairs = np.empty(len(keys), _PAIR)
    pairs["row"], pairs["earlier"] = keys["row"], keys["row"][first[group]]
    pairs = _distinct(pairs[pairs["row"] != pairs["earlier"]])
    _deal(pairs, pairs["row"] >> _SHARD, folder)
    return keys[first]


def _distinct(pairs: NDArray[Any]) -> NDArray[Any]:
    """Return each pair once. Twins agree in many bands, and each of those gives their pair."""
    return pairs[np.unique(mixed(pairs["row"]) + pairs["earlier"], return_index=True)[1]]


def _deal(items: NDArray[Any], places: NDArray[np.uint64], folder: Path) -> None:
    """Append each item to the file that is named for its place."""
    order = np.argsort(places, kind="stable")
    names, starts = np.unique(places[order], return_index=True)
    for name, own in zip(names.tolist(), np.split(items[order], starts[1:]), strict=False):
        with (folder / str(name)).open("ab") as file:
            file.write(own.tobytes())
