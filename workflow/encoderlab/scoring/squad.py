"""Compare an answer with the gold answers by exact match and word F1, as SQuAD's script does.

An answer is normalised as in MLQA's script, which extends SQuAD's to seven languages and to all of
Unicode's punctuation. Any other language keeps its articles, and where its script has no spaces,
each character is a word.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

_PUNCTUATION = regex.compile(rf"[\p{{P}}{re.escape(string.punctuation)}]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LEADING_ARTICLE = re.compile(r"^\s*(a|an|the)\s+(?=\S)")
_COMMON_HAN = re.compile("[\u4e00-\u9fa5]")


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b")


# These are MLQA's languages, with what it drops from each. Its quirks are kept, so that scores
# can be compared with published ones: the Arabic article is dropped inside a word too.
_ARTICLES = {
    "ar": re.compile("ال"),
    "de": _any_of("der die das des dem den ein eine einer eines einem einen"),
    "en": _any_of("a an the"),
    "es": _any_of("el la los las un una unos unas"),
    "hi": None,
    "vi": _any_of("cái chiếc của là những"),
    "zh": None,
}


def words(answer: str, language: str | None) -> list[str]:
    """Return an answer's words in lower case, without punctuation and its language's articles."""
    text: str = _PUNCTUATION.sub("", unicodedata.normalize("NFC", answer).lower())
    if language == "und":  # It is unknown, so it may be English that was too short to be detected.
        text = _LEADING_ARTICLE.sub("", text)
    if language not in _ARTICLES:
        text = _UNSPACED.sub(r" \g<0> ", text)
    elif language == "zh":
        text = _COMMON_HAN.sub(r" \g<0> ", text)
    elif articles := _ARTICLES[language]:
        text = articles.sub(" ", text)
    return text.split()


def credits(gold: Sequence[str], predicted: str, language: str | None) -> tuple[float, float]:
    """Return the exact match and the F1, from 0 to 1, each against the best gold answer.

    If a question has no answer, only the empty answer is right.
    """
    found = words(predicted, language)
    wanted = [own for one in gold if (own := words(one, language))] or [[]]
    return float(found in wanted), max(_f1(one, found) for one in wanted)


def _f1(wanted: list[str], found: list[str]) -> float:
    if not (wanted and found):
        return float(wanted == found)
    return 2 * (Counter(wanted) & Counter(found)).total() / (len(wanted) + len(found))
