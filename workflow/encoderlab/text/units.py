"""Cutting a text into the units that carry one tag each.

Units keep offsets into the text as it was passed. Whitespace and invisible characters
belong to no unit, and a letter stays with its combining marks.
"""

import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import regex

UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "km", "my"})

_CHARACTER = regex.compile(r"(?![\s\p{Cc}\p{Cf}])\X")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|" + _CHARACTER.pattern)
_LONG_RUN = regex.compile(r"[\u4e00-\u9fd5]{1000}")  # jieba takes quadratic time over one


class Unit(NamedTuple):
    start: int
    end: int
    text: str  # in NFC


Segmenter = Callable[[str], list[Unit]]


def _unit(text: str, start: int, end: int) -> Unit:
    return Unit(start, end, unicodedata.normalize("NFC", text[start:end]))


def characters(text: str) -> list[Unit]:
    return [_unit(text, *match.span()) for match in _CHARACTER.finditer(text)]


def spaced_words(text: str) -> list[Unit]:
    """Runs of letters and digits; any other visible character stands alone."""
    return [_unit(text, *match.span()) for match in _WORD.finditer(text)]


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
        _unit(text, offset + start, offset + end)
        for offset, stop in pairwise(borders)
        for word, start, end in _jieba().tokenize(text[offset:stop])
        if _CHARACTER.match(word)
    ]


def words_of(language: str) -> Segmenter:
    """The units of word vectors."""
    return chinese_words if language == "zh" else smallest_units_of(language)


def smallest_units_of(language: str) -> Segmenter:
    """The units at whose edges a span may start or end."""
    return characters if language in UNSPACED_LANGUAGES else spaced_words


def has_units(text: str) -> bool:
    return _CHARACTER.search(text) is not None
