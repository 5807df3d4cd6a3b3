"""Tell one text from another, and give each row of a sheet a key that shows a changed text."""

import re
import zlib

from encoderlab.text.examples import Input
from encoderlab.text.units import nfc

TextKey = tuple[str, str]


def text_key(text: str, second: str | None = None) -> TextKey:
    """Return what tells one input from another, however a spreadsheet has changed its spaces."""
    first, other = (" ".join(nfc(own).split()) for own in (text, second or ""))
    return first, other


def key_of(one: Input) -> TextKey:
    return text_key(one.text, one.second_text)


def keys_of(one: Input) -> set[TextKey]:
    """Return its keys as a task holds it and, if its words are joined, as a sheet does."""
    return {key_of(one), text_key(one.segmented or one.text, one.segmented_pair or one.second_text)}


def row_key(text: TextKey) -> str:
    return f"k{zlib.crc32(' '.join(text).encode(errors='replace')):08x}"


def check_key(key: object, text: TextKey) -> None:
    """Raise a ValueError if a row's key is that of another text."""
    if re.fullmatch(r"k[0-9a-f]{8}", own := str(key).strip()) and own != row_key(text):
        raise ValueError(
            "its text is not the one that `pick` wrote, as happens when a sheet is saved in "
            "another encoding than UTF-8. Put the text back or, if you have changed it, empty 'key'"
        )
