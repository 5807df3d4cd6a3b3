"""Draw a sample of a corpus, and from it the passages that pretraining holds out.

The sample is the passages with the lowest hashes. It therefore does not depend on their order, and
a passage's copies are all in it or all outside.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from encoderlab.corpora.words import Words, batches

SAMPLE_CHARACTERS = 12_000_000
CHARACTERS_MEASURED = 10_000  # of one passage, so that a few long ones do not make up a sample
HELD_OUT_SHARE, MOST_HELD_OUT_CHARACTERS = 0.02, 200_000
MOST_WITHHELD = 0.1  # the share of the text that held-out passages may take along as their twins
MOST_CANDIDATES = 5000
EXCERPTS, BYTES_PER_EXCERPT = 200, 256  # Any tokenizer makes at most that many tokens of one.
LEAST_SHINGLES = 20  # A shorter passage is no twin of each long one that happens to contain it.


class Drawn(NamedTuple):
    text: str  # the start of a passage
    characters: int  # of all its copies, whole


def sample(passages: Iterable[str]) -> list[Drawn]:
    """Return distinct passages in a random order. A sample of a small corpus is all of it."""
    drawn: dict[bytes, Drawn] = {}
    size, limit = 0, b"\xff" * 9
    for passage in passages:
        if (key := hashlib.blake2b(passage.encode(), digest_size=8).digest()) < limit:
            known = drawn.get(key)
            text = known.text if known else passage[:CHARACTERS_MEASURED]
            drawn[key] = Drawn(text, len(passage) + (known.characters if known else 0))
            size += 0 if known else _weight(text)
        if size > 1.25 * SAMPLE_CHARACTERS:
            size, limit = _trim(drawn, size)
    _trim(drawn, size)
    return [drawn[key] for key in sorted(drawn)]


def starts(texts: Iterable[str], characters: int) -> Iterator[str]:
    """Yield whole texts, up to the one that exceeds this number of characters."""
    for text in texts:
        yield text
        if (characters := characters - len(text)) < 0:
            return


def excerpts(texts: Sequence[str]) -> Iterator[str]:
    """Yield the starts of the first texts. They end after a whole word if there are spaces."""
    for text in texts[:EXCERPTS]:
        start = text.encode()[:BYTES_PER_EXCERPT].decode(errors="ignore")
        whole_words = start[: start.rfind(" ") + 1].rstrip()
        yield whole_words if start != text and 2 * len(whole_words) > len(start) else start


def held_out(drawn: Sequence[Drawn]) -> list[str]:
    """Choose passages that, with their twins, make up about 2% of the text.

    A passage with very many twins is passed over, so a corpus of a few texts may hold out none.
    """
    from scipy import sparse

    texts, sizes = [x.text for x in drawn], np.array([x.characters for x in drawn])
    candidates = list(starts(texts[:MOST_CANDIDATES], 2 * MOST_HELD_OUT_CHARACTERS))
    if not candidates:
        return []
    index = Twins(candidates)
    families = sparse.vstack([index.of(batch) for batch in batches(texts)], format="csc")
    chosen, characters, withheld = [], 0, 0
    is_withheld = np.zeros(len(texts), bool)
    for at, text in enumerate(candidates):
        family = families.indices[families.indptr[at] : families.indptr[at + 1]]
        more = sizes[family[~is_withheld[family]]].sum()
        if is_withheld[at] or not more or withheld + more > MOST_WITHHELD * sizes.sum():
            continue
        chosen.append(text)
        is_withheld[family], withheld, characters = True, withheld + more, characters + len(text)
        if withheld >= HELD_OUT_SHARE * sizes.sum() or characters >= MOST_HELD_OUT_CHARACTERS:
            break
    return chosen


class Twins:
    """A passage is a twin of a held-out text if half the shingles of either are in the other."""

    def __init__(self, texts: Sequence[str]) -> None:
        from scipy import sparse

        text, shingles = Words(texts).distinct_shingles
        self._shingles, rows = np.unique(shingles, return_inverse=True)
        self._sizes = np.bincount(text, minlength=len(texts))
        shape = len(self._shingles), len(texts)
        self._texts = sparse.csr_array((np.ones(len(rows), np.int32), (rows, text)), shape)

    def of(self, batch: Sequence[str]) -> Any:
        """Return a sparse matrix that marks each passage's twins among the texts."""
        from scipy import sparse

        passage, shingles = Words(batch).distinct_shingles
        is_known = np.isin(shingles, self._shingles)
        cells = passage[is_known], np.searchsorted(self._shingles, shingles[is_known])
        shape = len(batch), len(self._shingles)
        shared = (
            sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), shape) @ self._texts
        ).tocoo()
        own = np.maximum(np.bincount(passage, minlength=len(batch)), LEAST_SHINGLES)
        shared.data = 2 * shared.data >= np.minimum(own[shared.row], self._sizes[shared.col])
        shared.eliminate_zeros()
        return shared

    def removed_from(self, passages: Iterable[str]) -> Iterator[str]:
        for batch in batches(passages):
            twins = np.bincount(self.of(batch).row, minlength=len(batch))
            yield from compress(batch, twins == 0)


def _weight(text: str) -> int:
    return len(text) + 100  # Python's own memory for an entry bounds the number of short ones.


def _trim(drawn: dict[bytes, Drawn], size: int) -> tuple[int, bytes]:
    """Drop the highest hashes until the sample fits. Return its size and the lowest one dropped."""
    keys, key = sorted(drawn), b""
    while size > SAMPLE_CHARACTERS:
        size -= _weight(drawn.pop(key := keys.pop()).text)
    return size, key
