"""Handle word-segmented Vietnamese, in which `_` joins a word's syllables, as in Hà_Nội."""

import re

from encoderlab.text.units import Unit, nfc

_JOINT = re.compile(r"(?<=[^\s_])_(?=[^\s_])")


def unjoin_syllables(text: str) -> str:
    """Replace each `_` between syllables by a space, which leaves all offsets unchanged."""
    return _JOINT.sub(" ", text)


def words(text: str) -> list[Unit]:
    return [Unit(*word.span(), nfc(word[0])) for word in re.finditer(r"\S+", text)]


def looks_segmented(texts: list[str]) -> bool:
    return sum(bool(_JOINT.search(text)) for text in texts) > len(texts) / 3
