"""Compare an answer with the gold answers as SQuAD's script does: by exact match and word F1.

That script finds no words in a text without spaces. There, as in MLQA, each character is a word
and all punctuation is dropped.
"""

import re
import string
from collections import Counter
from collections.abc import Sequence

import regex

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_ANY_PUNCTUATION = regex.compile(r"\p{P}")


def words(answer: str) -> list[str]:
    """Return an answer's words in lower case, without punctuation and English articles."""
    if _UNSPACED.search(answer):
        answer = _UNSPACED.sub(r" \g<0> ", _ANY_PUNCTUATION.sub("", answer))
    return _ARTICLE.sub(" ", answer.lower().translate(_PUNCTUATION)).split()


def credits(gold: Sequence[str], predicted: str) -> tuple[float, float]:
    """Return the exact match and the F1, from 0 to 1, each against the best gold answer.

    If a question has no answer, only the empty answer is right.
    """
    found, wanted = words(predicted), list(filter(None, map(words, gold))) or [[]]
    return float(found in wanted), max(_f1(one, found) for one in wanted)


def _f1(wanted: list[str], found: list[str]) -> float:
    if not (wanted and found):
        return float(wanted == found)
    return 2 * (Counter(wanted) & Counter(found)).total() / (len(wanted) + len(found))
