"""Doing to a new text what a task did to its own, and finding the way back to the raw one."""

import unicodedata
from typing import NamedTuple

import regex

from encoderlab.text import markup
from encoderlab.text.examples import Input
from encoderlab.text.markup import EditedText
from encoderlab.text.preparation import Preparation

_GRAPHEME, _LEADING_SPACE = regex.compile(r"\X"), regex.compile(r"\A\s+")


class Prepared(NamedTuple):
    question: Input  # as the model reads it
    first: EditedText  # its first text, which spans refer to


def prepare(raw: Input, preparation: Preparation, segmented: bool) -> Prepared:
    first = _prepared(raw.text, preparation)
    pair = raw.text_pair and _prepared(raw.text_pair, preparation).text
    question = Input(text=first.text, text_pair=pair)
    return Prepared(question.unjoined() if segmented else question, first)


def _prepared(raw: str, preparation: Preparation) -> EditedText:
    """Every model reads its units in NFC by itself. Cleaning needs the whole text in that form."""
    text = EditedText(raw)
    if preparation.clean:
        if not unicodedata.is_normalized("NFC", raw):
            text.replace(_GRAPHEME, lambda found: unicodedata.normalize("NFC", found[0]))
        markup.clean_markup_in_place(text, preparation.boilerplate)
    elif preparation.trim:
        text.replace(_LEADING_SPACE, "")
    return text
