"""Reduce passages to their letters, words and shingles, for a whole batch at once in numpy.

Letter case, punctuation and spacing are left out, so they cannot hide a copy. No script needs a
dictionary. A Chinese or Japanese character counts as a word. Thai and its neighbours are cut at
places that depend only on the two letters there, so that copies are cut alike.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray

CHARACTERS_PER_BATCH = 500_000  # Their arrays stay in a CPU's cache.
WORDS_PER_SHINGLE = 5
LETTERS_PER_CUT = 4  # on average, in a script without spaces

# What a character is. All from DIGIT on make up words.
UNSEEN, SPACE, BREAK, PUNCTUATION, STOP, SYMBOL, DIGIT, LETTER, UNSPACED, IDEOGRAPH = range(10)
_CLASS_PATTERNS = {
    BREAK: r"[\n\t|•»›]",  # These part the items of a menu or a list.
    SPACE: r"[\s\p{Cf}]",
    STOP: r"[\p{Sentence_Terminal}…;；།]",
    IDEOGRAPH: r"[\p{Han}\p{Hiragana}\p{Katakana}]",
    DIGIT: r"\p{N}",
    PUNCTUATION: r"\p{P}",
    UNSPACED: r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]",
    LETTER: r"[\p{L}\p{M}]",
}
_CLASS = regex.compile("|".join(f"({pattern})" for pattern in _CLASS_PATTERNS.values()))
# Both tables are filled as characters occur.
_CLASSES, _PLAIN_FORMS = np.zeros(0x110000, np.uint8), np.zeros(0x110000, np.uint32)

Hashes = NDArray[np.uint64]
Offsets = NDArray[np.intp]  # where each passage's items start, and then where the last one's end


def batches(passages: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for passage in passages:
        batch.append(passage)
        if (size := size + len(passage)) >= CHARACTERS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def mixed(values: Hashes) -> Hashes:
    """Scramble 64-bit numbers, so that similar ones share no bits."""
    values = values * np.uint64(0x9E3779B97F4A7C15)
    values ^= values >> np.uint64(32)
    values *= np.uint64(0xD6E8FEB86659FD93)
    return values ^ (values >> np.uint64(32))


def owners(offsets: Offsets) -> Offsets:
    """Return the passage that each item belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def sums(values: Hashes, offsets: Offsets) -> Hashes:
    """Add up the hashes between each two offsets."""
    return np.diff(np.concatenate([np.zeros(1, np.uint64), values.cumsum()])[offsets])


class Words:
    """These are the words of a batch of passages. Each property is computed on demand."""

    def __init__(self, passages: Sequence[str]) -> None:
        # Turkish has a dotless i and a dotted I, and upper case loses the difference.
        folded = [x.casefold().replace("ı", "i").replace("\u0307", "") + " " for x in passages]
        self._codes = np.frombuffer("".join(folded).encode("utf-32-le"), np.uint32)
        self._offsets = np.cumsum([0, *map(len, folded)])
        self._classes = _classes(self._codes)
        self._places = np.flatnonzero(self._classes >= DIGIT)  # of the letters in the batch

    @cached_property
    def characters(self) -> NDArray[np.intp]:
        """Return how many characters of each class each passage has."""
        size, count = IDEOGRAPH + 1, len(self._offsets) - 1
        cells = owners(self._offsets) * size + self._classes
        return np.bincount(cells, minlength=count * size).reshape(count, size)

    @cached_property
    def letters(self) -> NDArray[np.uint32]:
        """Return the code points of all letters and digits, without anything between them."""
        return _PLAIN_FORMS.take(self._codes.take(self._places))

    @cached_property
    def letter_offsets(self) -> Offsets:
        return np.searchsorted(self._places, self._offsets)

    @cached_property
    def word_starts(self) -> Offsets:
        """Return where each word starts among the letters, and then where the last one ends."""
        own, before = (self._classes.take(self._places - shift) for shift in (0, 1))
        starts = (before < DIGIT) | (own == IDEOGRAPH) | (before == IDEOGRAPH)
        at = np.flatnonzero((own == UNSPACED) & ~starts)
        pairs = self.letters[at].astype(np.uint64) << np.uint64(32) | self.letters[at - 1]
        starts[at] = mixed(pairs) % LETTERS_PER_CUT == 0
        return np.append(np.flatnonzero(starts), len(starts))

    @cached_property
    def word_offsets(self) -> Offsets:
        return np.searchsorted(self.word_starts, self.letter_offsets)

    @cached_property
    def lines(self) -> NDArray[np.intp]:
        """Return how many lines or menu items with a word each passage has."""
        breaks = np.append(np.flatnonzero(self._classes == BREAK), self._offsets[1:] - 1)
        next_letters = np.unique(np.searchsorted(self._places, breaks))
        passage = np.searchsorted(self.letter_offsets, next_letters[next_letters > 0]) - 1
        return np.bincount(passage, minlength=len(self._offsets) - 1)

    @cached_property
    def shingle_offsets(self) -> Offsets:
        words = np.diff(self.word_offsets)
        counts = np.maximum(words - WORDS_PER_SHINGLE + 1, words > 0)
        return np.append(0, counts.cumsum())

    @cached_property
    def shingles(self) -> Hashes:
        """Return a hash of each run of five words. A shorter passage has one for all its words."""
        starts, passage = self.word_starts, owners(self.shingle_offsets)
        places = np.arange(len(self.letters)) - np.repeat(starts[:-1], np.diff(starts))
        words = sums(mixed(places.astype(np.uint64) << np.uint64(32) | self.letters), starts)
        first = np.arange(len(passage)) + (self.word_offsets - self.shingle_offsets)[passage]
        ends, hashes = self.word_offsets[passage + 1], np.zeros(len(first), np.uint64)
        for step in range(WORDS_PER_SHINGLE):
            hashes = mixed(hashes + words.take(first + step, mode="clip") * (first + step < ends))
        return hashes

    @cached_property
    def distinct_shingles(self) -> tuple[Offsets, Hashes]:
        """Return each shingle once for each passage that has it, with that passage."""
        passage = owners(self.shingle_offsets)
        _, first = np.unique(self.shingles + passage.astype(np.uint64), return_index=True)
        return passage[first], self.shingles[first]


def _classes(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    for code in np.unique(codes[(classes := _CLASSES.take(codes)) == UNSEEN]).tolist():
        match, plain = _CLASS.match(chr(code)), unicodedata.normalize("NFKC", chr(code))
        _CLASSES[code] = list(_CLASS_PATTERNS)[match.lastindex - 1] if match else SYMBOL
        _PLAIN_FORMS[code] = ord(plain) if len(plain) == 1 else code
    return classes if classes.all() else _CLASSES.take(codes)
