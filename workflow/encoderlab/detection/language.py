"""Detect the language of texts, as far as it matters for splitting them into words."""

import regex

from encoderlab.data.labelling import normalise_label
from encoderlab.detection.survey import spread

# The first script with this share of the letters decides.
_SCRIPTS = [
    ("ja", r"[\p{Hiragana}\p{Katakana}]", 0.1),
    ("ko", r"\p{Hangul}", 0.2),
    ("zh", r"\p{Han}", 0.2),
    ("th", r"\p{Thai}", 0.2),
    ("lo", r"\p{Lao}", 0.2),
    ("km", r"\p{Khmer}", 0.2),
    ("my", r"\p{Myanmar}", 0.2),
    ("vi", "[ơưđ\u1ea1-\u1ef9]", 0.02),
]
_ENGLISH = {"the", "and", "was", "is", "of", "to", "it", "very", "with", "this"}


def detect_language(texts: list[str]) -> str:
    """Return the texts' language code, or `und`."""
    sample = normalise_label(" ".join(text[:200] for text in spread(texts)))
    letters = len(regex.findall(r"\p{L}", sample))
    for code, script, share in _SCRIPTS:
        if len(regex.findall(script, sample)) > share * letters:
            return code
    words = sample.split()
    return "en" if sum(word in _ENGLISH for word in words) > 0.05 * len(words) else "und"
