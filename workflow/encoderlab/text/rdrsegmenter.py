"""Vietnamese words by RDRSegmenter, which PhoBERT and ViDeBERTa were pretrained on."""

import unicodedata
from functools import cache
from typing import Any

import regex

from encoderlab.errors import InputError
from encoderlab.text.units import Unit, spaced_words

REMEDY = "Install a Java development kit, and run `pip install -r envs/requirements-segmenter.txt`."
_JOINING = frozenset(".,/:-")  # keep 12/3 and COVID-19 whole
_PLAIN = regex.compile(r"[\p{Latin}\p{N}.,/:;!?()-]+")


@cache
def _segmenter() -> Any:
    try:
        from python_rdrsegmenter import load_segmenter

        return load_segmenter()
    except Exception as error:  # pyjnius raises bare exceptions where Java is missing
        raise InputError(
            f"This model needs RDRSegmenter, which did not start ({error}). {REMEDY}"
        ) from error


def words(text: str) -> list[Unit]:
    """Each word with its syllables joined by `_`, at the offsets of `text`.

    The segmenter moves tone marks (hoà, hòa), so its words are matched by counting syllables.
    """
    syllables = _syllables(text)
    if not syllables:
        return []
    # Anything else, `_` above all, would upset the count; it is a word of its own anyway.
    sent = [unit.text if _PLAIN.fullmatch(unit.text) else "-" for unit in syllables]
    found, at = [], 0
    for word in _segmenter().tokenize(" ".join(sent)).split():
        parts = word.split("_")
        own = syllables[at : at + len(parts)]
        spelled = [
            unit.text if part == "-" else part for part, unit in zip(parts, own, strict=True)
        ]
        found.append(Unit(own[0].start, own[-1].end, "_".join(spelled)))
        at += len(parts)
    return found


def _syllables(text: str) -> list[Unit]:
    joined: list[Unit] = []
    for unit in spaced_words(text):
        if (
            len(joined) > 1
            and joined[-1].text in _JOINING
            and joined[-2].end + 1 == joined[-1].end == unit.start
            and joined[-2].text[-1].isalnum()
            and unit.text[0].isdigit()
        ):
            start = joined[-2].start
            joined[-2:] = [
                Unit(start, unit.end, unicodedata.normalize("NFC", text[start : unit.end]))
            ]
        else:
            joined.append(unit)
    return joined
