"""Find the passages that are no running text in a corpus's language.

The rules follow those of Gopher, C4 and FineWeb, but need no word list, so they hold in any script.
"""

import re
from collections.abc import Sequence

import numpy as np

from encoderlab.corpora import words
from encoderlab.corpora.audit import Cleaning
from encoderlab.corpora.words import Words
from encoderlab.errors import InputError
from encoderlab.text.language import known_languages, may_be_in

LEAST_LETTERS = 0.5  # of the visible characters
MOST_REPEATED = 0.5  # of the shingles
MOST_MARKUP, MOST_GARBLED = 0.1, 0.02  # of the characters
LEAST_WORDS_PER_LINE, LEAST_LINES = 4, 4
MOST_WORDS_PER_SENTENCE = 100
CHARACTERS_PER_EXCERPT = 100  # The language is told from three.
UNKNOWN_LANGUAGE = "und"

# Tags, entities and addresses, and the blocks of scripts and styles.
_MARKUP = re.compile(
    r"</?[a-zA-Z!][^<>]{0,300}>|&#?\w{2,8};|://\S{1,300}|\{[^{}]{0,300}[;:=][^{}]{0,300}\}"
)
# The replacement character, control codes, and UTF-8 that was read as a Western code page.
_GARBLED = re.compile(
    "[\ufffd\x00-\x08\x0e-\x1f\x7f-\x9f]|[ÂÃÄÅÆÐÑØÙ][\xa1-\xbf‚ƒ†‡ˆ‰Š‹Œ‘•˜™š›œžŸ€]"
    "|[à-é][\x80-\xbf‚-›ƒˆŒœŠšŽžŸ˜™€]{2}"
)


def faults(passages: Sequence[str], found: Words, cleaning: Cleaning) -> list[str | None]:
    """Return the first rule that each passage breaks, or None for one that is kept."""
    counts, length = found.characters, np.array(list(map(len, passages)))
    word_count = np.diff(found.word_offsets)
    lines, sentences = found.lines, counts[:, words.STOP] + 1
    distinct = np.bincount(found.distinct_shingles[0], minlength=len(passages))
    letters, visible = (counts[:, first:].sum(1) for first in (words.LETTER, words.PUNCTUATION))
    marks_sentences = counts[:, words.UNSPACED] < letters / 2  # Thai and Lao write no full stop.
    # Chinese often joins whole sentences with commas.
    pauses = sentences + counts[:, words.PUNCTUATION] * (counts[:, words.IDEOGRAPH] > letters / 2)
    broken = {
        "garbled": _covered(_GARBLED, passages) > MOST_GARBLED * length,
        "markup": _covered(_MARKUP, passages) > MOST_MARKUP * length,
        "few_letters": letters < LEAST_LETTERS * visible,
        "short": word_count < cleaning.min_words,
        "repetitive": distinct < (1 - MOST_REPEATED) * np.diff(found.shingle_offsets),
        "list": (lines >= LEAST_LINES) & (word_count < LEAST_WORDS_PER_LINE * (lines - sentences)),
        "no_sentences": marks_sentences & (word_count > MOST_WORDS_PER_SENTENCE * pauses),
    }
    first = np.select(list(broken.values()), list(broken), "").tolist()
    return [
        rule or (None if _is_in(passage, cleaning.language) else "other_language")
        for passage, rule in zip(passages, first, strict=True)
    ]


def check_language(language: str) -> None:
    if language not in known_languages():
        raise InputError(
            f"the language filter does not know '{language}'. Write the code with two letters if "
            f"there is one, or 'language: {UNKNOWN_LANGUAGE}' to clean without that filter."
        )


def _covered(pattern: re.Pattern[str], passages: Sequence[str]) -> np.ndarray:
    """Return how many characters of each passage a pattern matches."""
    return np.array([sum(map(len, pattern.findall(passage))) for passage in passages])


def _is_in(passage: str, language: str) -> bool:
    if language == UNKNOWN_LANGUAGE:
        return True
    if len(passage) > 3 * CHARACTERS_PER_EXCERPT:
        starts = (len(passage) * third // 3 for third in range(3))
        passage = " ".join(passage[at : at + CHARACTERS_PER_EXCERPT] for at in starts)
    return may_be_in(passage, language)
