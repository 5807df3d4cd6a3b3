"""Find a task's dev and test texts in a corpus, whatever their letter case and spacing.

Only letters and digits are compared, and a text may run over several passages. A long text is cut
into pieces, and is found if half of them are, so a changed word or a lost ending does not hide it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, pairwise

import numpy as np
from ahocorasick_rs import AhoCorasick, Implementation
from numpy.typing import NDArray

from encoderlab.corpora.sightings import LEAST_WORDS, Sighting, Sightings, SplitSightings
from encoderlab.corpora.words import Words, batches
from encoderlab.text.examples import Input

WORDS_PER_PIECE = 13  # or up to twice that, since the pieces of a text are equally long


def search(passages: Iterable[str], splits: Mapping[str, Sequence[Input]]) -> Sightings:
    """Return the pieces of each split's texts that are among the passages."""
    pieces = {split: list(_pieces(examples)) for split, examples in splits.items()}
    found: set[str] = set()
    for _, _, some, _ in _scan(
        passages, (x for own in pieces.values() for text in own for x in text)
    ):
        found |= some
    return Sightings(
        splits={
            split: SplitSightings(
                rows=len(splits[split]),
                sightings=[
                    Sighting(row=at // 2, text=at % 2, pieces=len(text), found=places)
                    for at, text in enumerate(texts)
                    if (places := [place for place, piece in enumerate(text) if piece in found])
                ],
            )
            for split, texts in pieces.items()
        }
    )


def without(passages: Iterable[str], examples: Sequence[Input]) -> Iterator[str]:
    """Yield the passages that have no part in any piece of these examples' texts.

    A text that is too short to search for is left out where it is a whole passage.
    """
    short = {text for batch in batches(_texts(examples)) for text in _short(Words(batch)).values()}
    for batch, words, _, has_piece in _scan(passages, chain.from_iterable(_pieces(examples))):
        has_piece[[at for at, text in _short(words).items() if text in short]] = True
        yield from compress(batch, ~has_piece)


def _texts(examples: Sequence[Input]) -> Iterator[str]:
    return (text or "" for one in examples for text in (one.text, one.second_text))


def _short(words: Words) -> dict[int, str]:
    """Return the letters of each passage that has some words, but too few to search for."""
    counts, at = np.diff(words.word_offsets), words.letter_offsets
    rows = np.flatnonzero((counts > 0) & (counts < LEAST_WORDS)).tolist()
    return {row: _as_text(words.letters[at[row] : at[row + 1]]) for row in rows}


def _pieces(examples: Sequence[Input]) -> Iterator[list[str]]:
    """Yield the letters of each piece, for the first and the second text of each example."""
    for batch in batches(_texts(examples)):
        words = Words(batch)
        letters, starts = _as_text(words.letters), words.word_starts.tolist()
        for first, end in pairwise(words.word_offsets.tolist()):
            count = max(1, (size := end - first) // WORDS_PER_PIECE)
            cuts = (starts[first + size * piece // count] for piece in range(count + 1))
            yield [letters[a:b] for a, b in pairwise(cuts)] if size >= LEAST_WORDS else []


def _scan(
    passages: Iterable[str], pieces: Iterable[str]
) -> Iterator[tuple[list[str], Words, set[str], NDArray[np.bool_]]]:
    """Yield each batch, its words, the pieces in it, and which passages have a part in one."""
    sought = list(dict.fromkeys(pieces))
    automaton = AhoCorasick(sought, implementation=Implementation.ContiguousNFA)  # the smallest
    longest, tail = max(map(len, sought), default=1), ""  # A piece may start in the batch before.
    for batch in batches(passages):
        words = Words(batch)
        letters = tail + _as_text(words.letters)
        matches = np.array(automaton.find_matches_as_indexes(letters, overlapping=True), np.intp)
        piece, start, end = (matches.reshape(-1, 3) - [0, len(tail), len(tail)]).T
        first, after = (
            np.searchsorted(words.letter_offsets, at[end > 0], "right")
            for at in (start.clip(0), end - 1)
        )
        opened, closed = (np.bincount(x, minlength=len(batch) + 1) for x in (first - 1, after))
        has_piece = (opened - closed).cumsum()[:-1] > 0
        yield batch, words, {sought[at] for at in np.unique(piece)}, has_piece
        tail = letters[-longest:]


def _as_text(letters: NDArray[np.uint32]) -> str:
    return letters.tobytes().decode("utf-32-le")
