"""Preprocess a new text as its task did the training texts, and keep the raw offsets."""

import unicodedata

import regex

from encoderlab.text import markup
from encoderlab.text.editing import EditedText
from encoderlab.text.examples import Input
from encoderlab.text.preparation import Preparation

_GRAPHEME, _LEADING_SPACE = regex.compile(r"\X"), regex.compile(r"\A\s+")


def prepare(raw: Input, preparation: Preparation, segmented: bool) -> tuple[Input, EditedText]:
    """Return the model's input, and the edits that map its spans back to the raw text."""
    first = _prepared(raw.text, preparation)
    pair = raw.text_pair and _prepared(raw.text_pair, preparation).text
    prepared = Input(text=first.text, text_pair=pair)
    return prepared.unjoined() if segmented else prepared, first


def _prepared(raw: str, preparation: Preparation) -> EditedText:
    text = EditedText(raw)
    if preparation.clean:
        # Every model reads its units in NFC by itself. Cleaning needs the whole text in that form.
        if not unicodedata.is_normalized("NFC", raw):
            text.replace(_GRAPHEME, lambda found: unicodedata.normalize("NFC", found[0]))
        markup.clean_markup_in_place(text, preparation.boilerplate)
    elif preparation.trim:
        text.replace(_LEADING_SPACE, "")
    return text
