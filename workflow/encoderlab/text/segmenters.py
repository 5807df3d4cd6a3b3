"""Segment Vietnamese into words, and undo that. `_` joins a word's syllables, as in Hà_Nội."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import regex

from encoderlab.errors import InputError
from encoderlab.text.units import Unit, nfc, spaced_words

_JOINT = re.compile(r"(?<=[^\s_])_(?=[^\s_])")
_JOINING = frozenset(".,/:-")  # keep 12/3 and COVID-19 whole
_SAFE_SYLLABLE = regex.compile(r"[\p{Latin}\p{N}.,/:;!?()-]+")

Joiner = Callable[[list[str]], list[str]]  # from syllables to words, whose syllables `_` joins


def unjoin_syllables(text: str) -> str:
    """Replace each `_` between syllables by a space, which leaves all offsets unchanged."""
    return _JOINT.sub(" ", text)


def joined_words(text: str) -> list[Unit]:
    return [Unit(*word.span(), nfc(word[0])) for word in re.finditer(r"\S+", text)]


def looks_segmented(texts: list[str]) -> bool:
    return sum(bool(_JOINT.search(text)) for text in texts) > len(texts) / 3


class WordSegmenter(NamedTuple):
    title: str
    package: str
    remedy: str  # for when it is missing
    start: Callable[[], Joiner]

    def words(self, text: str) -> list[Unit]:
        """Return the words with their offsets in `text`, and their syllables joined by `_`.

        RDRSegmenter moves tone marks (hoà, hòa), so words are matched by counting syllables.
        """
        syllables = _syllables(text)
        if not syllables:
            return []
        # Other symbols, especially `_`, would upset the count. Each is a word by itself anyway.
        sent = [unit.text if _SAFE_SYLLABLE.fullmatch(unit.text) else "-" for unit in syllables]
        try:
            join = self.start()
        except Exception as error:  # pyjnius raises bare exceptions where Java is missing
            raise InputError(
                f"This model needs {self.title}, which did not start ({error}). {self.remedy}"
            ) from error
        found, at = [], 0
        for word in join(sent):
            parts = word.split("_")
            own = syllables[at : at + len(parts)]
            spelled = [
                unit.text if part == "-" else part for part, unit in zip(parts, own, strict=True)
            ]
            found.append(Unit(own[0].start, own[-1].end, "_".join(spelled)))
            at += len(parts)
        return found


@cache
def _rdrsegmenter() -> Joiner:
    from python_rdrsegmenter import load_segmenter

    segmenter = load_segmenter()
    return lambda syllables: list(segmenter.tokenize(" ".join(syllables)).split())


@cache
def _pyvi() -> Joiner:
    with warnings.catch_warnings(action="ignore"):  # of escapes in its patterns
        from pyvi import ViTokenizer

    def join(syllables: list[str]) -> list[str]:
        """Map PyVi's words back onto our syllables, since it splits 12/3 and COVID-19 apart."""
        marked, at = ViTokenizer.tokenize(" ".join(syllables)), 0
        words: list[str] = []
        for syllable in syllables:
            joins = marked[at] == "_"
            for character in syllable:
                at = marked.index(character, at) + 1
            words.append(f"{words.pop()}_{syllable}" if joins else syllable)
        return words

    return join


SEGMENTERS = {
    "rdrsegmenter": WordSegmenter(
        "RDRSegmenter",
        "python_rdrsegmenter",
        "Install a Java development kit, and run `pip install -r envs/requirements-segmenter.txt`.",
        _rdrsegmenter,
    ),
    "pyvi": WordSegmenter("PyVi", "pyvi", "Run `pip install pyvi`.", _pyvi),
}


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
            joined[-2:] = [Unit(start, unit.end, nfc(text[start : unit.end]))]
        else:
            joined.append(unit)
    return joined
