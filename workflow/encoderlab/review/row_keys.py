"""Tell one text from another, and give each row of a sheet a key that shows a changed text.

The key also has the text's place in the one random order from which all sheets draw.
"""

import re
import zlib

from encoderlab.data.splits.folds import rank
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


def place_in_draw(one: Input, seed: int) -> int:
    return int.from_bytes(rank(one, ~seed)[:4])  # Folds are dealt in another order.


def row_key(place: int, text: TextKey) -> str:
    return f"k{place:08x}{zlib.crc32(' '.join(text).encode(errors='replace')) & 0xFFFF:04x}"


def place_of(key: object, text: TextKey) -> int | None:
    """Return the place in a row's key, or raise a ValueError if it is another text's."""
    if not (found := re.fullmatch(r"k([0-9a-f]{8})[0-9a-f]{4}", str(key).strip())):
        return None
    if row_key(place := int(found[1], 16), text) != found[0]:
        raise ValueError(
            "its text is not the one that `pick` wrote, as happens when a sheet is saved in "
            "another encoding than UTF-8. Put the text back or, if you have changed it, empty 'key'"
        )
    return place
