"""Split a text into units: the characters or words that each carry one tag.

Units keep offsets into the text as it was passed. Whitespace and invisible characters
belong to no unit, and a letter stays with its combining marks.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import regex

UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my"})
ENGLISH, KOREAN = frozenset({"en", "eng"}), frozenset({"ko", "kor"})

GRAPHEME = regex.compile(r"\X")
_CHARACTER = regex.compile(r"(?![\s\p{Cc}\p{Cf}])\X")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|" + _CHARACTER.pattern)
_SYLLABLE_OR_WORD = regex.compile(
    r"(?=\p{Hangul})\X|[[\p{L}\p{N}]--\p{Hangul}][[\p{L}\p{N}\p{M}]--\p{Hangul}]*|"
    + _CHARACTER.pattern,
    regex.V1,
)
_LONG_RUN = regex.compile(r"[\u4e00-\u9fd5]{1000}")  # jieba takes quadratic time over one


class Unit(NamedTuple):
    start: int
    end: int
    text: str  # in NFC


Segmenter = Callable[[str], list[Unit]]
nfc = partial(unicodedata.normalize, "NFC")


def characters(text: str) -> list[Unit]:
    return [Unit(match.start(), match.end(), nfc(match[0])) for match in _CHARACTER.finditer(text)]


def spaced_words(text: str) -> list[Unit]:
    """Split a text into words of letters and digits, and single other visible characters."""
    return [Unit(match.start(), match.end(), nfc(match[0])) for match in _WORD.finditer(text)]


def syllables_and_words(text: str) -> list[Unit]:
    """Split Korean into syllables, since a particle is written onto the name before it."""
    matches = _SYLLABLE_OR_WORD.finditer(text)
    return [Unit(match.start(), match.end(), nfc(match[0])) for match in matches]


@cache
def _jieba() -> Any:
    import jieba

    tokenizer = jieba.Tokenizer()
    # Left alone, jieba trusts a cache file in the temporary folder that all users share.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def chinese_words(text: str) -> list[Unit]:
    borders = [0, *(run.end() for run in _LONG_RUN.finditer(text)), len(text)]
    return [
        Unit(offset + start, offset + end, nfc(word))
        for offset, stop in pairwise(borders)
        for word, start, end in _jieba().tokenize(text[offset:stop])
        if _CHARACTER.match(word)
    ]


def word_splitter(language: str) -> Segmenter:
    """Return the function that splits this language into words, for word vectors."""
    return chinese_words if language == "zh" else unit_splitter(language)


def unit_splitter(language: str, syllables: bool = False) -> Segmenter:
    """Return the function that splits this language wherever a span may start or end."""
    if syllables:
        return syllables_and_words
    return characters if language in UNSPACED_LANGUAGES else spaced_words


def tokens_of(text: str, language: str, is_segmented: bool, by_character: bool) -> list[str]:
    """Cut a raw text into words and punctuation, or into characters for a model that tags those."""
    if is_segmented:
        return text.split()
    return [unit.text for unit in (characters if by_character else word_splitter(language))(text)]


def has_units(text: str) -> bool:
    return _CHARACTER.search(text) is not None


def without_surrogates(text: str) -> str:
    """Replace each lone surrogate, such as half of an emoji, with a question mark."""
    return text.encode(errors="replace").decode()
