"""Vietnamese that comes with the syllables of each word joined, as in Hà_Nội."""

import re
import unicodedata

from encoderlab.text.units import Unit

_JOINT = re.compile(r"(?<=[^\s_])_(?=[^\s_])")


def spaced(text: str) -> str:
    """Of the same length, so offsets hold for both."""
    return _JOINT.sub(" ", text)


def words(text: str) -> list[Unit]:
    found = re.finditer(r"\S+", text)
    return [Unit(*word.span(), unicodedata.normalize("NFC", word[0])) for word in found]


def looks_segmented(texts: list[str]) -> bool:
    return sum(bool(_JOINT.search(text)) for text in texts) > len(texts) / 3
