"""Texts that two splits nearly share, found in linear time by MinHash."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from encoderlab.config.schema import SplitName

SIMILARITY = 0.8  # the share of their three-letter runs that two near duplicates have in common
_BANDS, _ROWS = 16, 4  # a pair at that similarity meets in some band 9,997 times in 10,000
_PER_BUCKET, _CHECKED = 16, 8
_RUNS_REMEMBERED = 1024
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_MULTIPLIERS = (
    np.random.default_rng(0).integers(2**63, size=(_BANDS * _ROWS, 1), dtype=np.uint64) * 2 + 1
)

Runs = NDArray[np.uint64]


class NearDuplicate(NamedTuple):
    text: str
    earlier: str
    similarity: float


class Shared(NamedTuple):
    """The distinct texts of a later split that an earlier one has too, or nearly has."""

    earlier: SplitName
    later: SplitName
    equal: list[str]
    near: list[NearDuplicate]


def between(texts: Mapping[SplitName, Sequence[str]]) -> Iterator[Shared]:
    """Yield what each pair of splits shares. `texts` has the splits in their order."""
    indices = {name: Index(texts[name]) for name in list(texts)[:-1]}
    for earlier, later in combinations(texts, 2):
        equal = sorted(set(texts[earlier]) & set(texts[later]))
        yield Shared(earlier, later, equal, list(indices[earlier].twins(texts[later])))


class Index:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts: list[str] = []
        self._buckets: defaultdict[int, list[int]] = defaultdict(list)
        self._runs = lru_cache(_RUNS_REMEMBERED)(runs)
        self._exact = set(texts)
        for text in dict.fromkeys(texts):
            self._insert(text, _bands(runs(text)))

    def twins(self, texts: Sequence[str]) -> Iterator[NearDuplicate]:
        """Each of `texts` that is not in the index as it is, but has a near duplicate there."""
        for text in dict.fromkeys(text for text in texts if text not in self._exact):
            if twin := next(self._near(text, _bands(self._runs(text))), None):
                yield twin

    def add(self, text: str) -> list[NearDuplicate]:
        """Add a new text, and return its near duplicates among those before it."""
        found = list(self._near(text, bands := _bands(self._runs(text))))
        self._exact.add(text)
        self._insert(text, bands)
        return found

    def _insert(self, text: str, bands: list[int]) -> None:
        for band in bands:
            if len(bucket := self._buckets[band]) < _PER_BUCKET:
                bucket.append(len(self._texts))
        self._texts.append(text)

    def _near(self, text: str, bands: list[int]) -> Iterator[NearDuplicate]:
        met = Counter(at for band in bands for at in self._buckets.get(band, ()))
        for other in (self._texts[at] for at, _ in met.most_common(_CHECKED)):
            if (similarity := _similarity(self._runs(text), self._runs(other))) >= SIMILARITY:
                yield NearDuplicate(text, other, similarity)


def runs(text: str) -> Runs:
    """Case, width, spacing and punctuation do not count."""
    letters = _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold()) or text
    codes = np.frombuffer(letters.ljust(3).encode("utf-32-le"), np.uint32).astype(np.uint64)
    return np.unique(codes[:-2] << 42 | codes[1:-1] << 21 | codes[2:])


def _bands(own: Runs) -> list[int]:
    mixed = own * _MULTIPLIERS[0]
    mixed ^= mixed >> 31
    parts = (mixed[start : start + 4096] for start in range(0, len(mixed), 4096))
    least = np.min([(part * _MULTIPLIERS).min(1) for part in parts], axis=0)
    bands: list[int] = least.reshape(_BANDS, _ROWS).sum(1).tolist()
    return bands


def _similarity(first: Runs, second: Runs) -> float:
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared / (len(first) + len(second) - shared)
