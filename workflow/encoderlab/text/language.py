"""Identify the language of texts with py3langid, whose model comes with the package."""

import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

import regex

_NO_WORD = regex.compile(r"[a-z\d]*\d[a-z\d]*|[^\p{L}\p{M}'’]")  # numbers, codes and symbols
_TEXTS_SAMPLED, _CHARACTERS_PER_TEXT = 300, 200
# Given a long text, the model is sure even of a language that it does not know. Over pieces of
# about a sentence its guesses for such a language scatter, so their mean probability is low.
_PIECE_LENGTH, _LEAST_PROBABILITY = 60, 0.4
_LEAST_ODDS = 0.2  # against the likeliest language, as for Malay against Indonesian
# Varieties count as the language whose encoders and word splitting they share. zxx is no language.
_COUNTS_AS = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "zxx": "und"}


def detect_language(texts: list[str]) -> str:
    """Return the texts' language code, or `und` if no language is likely enough."""
    step = len(texts) // _TEXTS_SAMPLED | 1  # an odd step meets both of two alternating classes
    joined = " ".join(text[:_CHARACTERS_PER_TEXT] for text in texts[::step])
    sample = " ".join(_NO_WORD.sub(" ", unicodedata.normalize("NFKC", joined).lower()).split())
    shares: dict[str, float] = defaultdict(float)
    for start in range(0, len(sample), _PIECE_LENGTH):
        piece = sample[start : start + _PIECE_LENGTH]
        for code, probability in _identifier().rank(piece):
            shares[_COUNTS_AS.get(code, code)] += probability * len(piece) / len(sample)
    best = max(shares, key=shares.__getitem__, default="und")
    return best if shares[best] >= _LEAST_PROBABILITY else "und"


def known_languages() -> set[str]:
    return {_COUNTS_AS.get(code, code) for code in _identifier().labels}


def may_be_in(text: str, language: str) -> bool:
    """Tell whether a text's language is this one, or a neighbour that is hard to tell from it."""
    best, highest = _identifier().classify(text)
    if best == language:
        return True
    ranked = _identifier().rank(text)
    own = sum(share for code, share in ranked if language in (code, _COUNTS_AS.get(code)))
    return bool(own >= _LEAST_ODDS * highest)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
