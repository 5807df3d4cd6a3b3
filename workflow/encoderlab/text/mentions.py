"""Find every mention of known names in a text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from encoderlab.text.examples import TARGET, Span
from encoderlab.text.units import KOREAN, nfc, unit_splitter

# The rest of a Korean word after a name: particles and honorifics, or a form of the copula.
PARTICLES = re.compile(
    "(?:[은는이가을를의에와과도만로랑나께씨님들뿐요야]|으로|부터|까지|보다|처럼|마다|한테|하고|조차|마저|밖에|만큼"
    r"|대로|라도|(?<=[에로께테])서|(?<=에)게|(?<=로)써|[엔론]|(?<=에)선|(?:입니|이[었에다라며고지자던든란면죠네]|였|예요|라[고는면서]|인[데지가])\w*|[인다]){0,4}(?!\w)"
)
_ANY_SUFFIX = re.compile(r"[가-힣]|(?!\w)")
_LATE_TONE = re.compile(
    r"(?i)(o(?=[ae])|(?<!q)u(?=y))(.)([\u0300\u0301\u0303\u0309\u0323])(?![\w\u0300-\u036f])"
)


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Drop overlapping spans, keeping the longer and then the earlier. Return them in order."""
    taken: set[int] = set()
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if taken.isdisjoint(covered := range(span.start, span.end)):
            taken.update(covered)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)


class MentionFinder:
    """The finder matches names literally, starting and ending on word or character boundaries."""

    def __init__(
        self,
        labels: Mapping[str, str],
        language: str,
        suffixes: re.Pattern[str] | None = None,
        spelling: Callable[[str], str] = nfc,
    ) -> None:
        """Index the names in `labels`, which maps each name to the label of its mentions.

        A Korean name may be followed by `suffixes` within its word. Strings match if they are
        equal in `spelling`.
        """
        self._segment = unit_splitter(language, syllables=bool(suffixes))
        self._suffixes, self._spelling = suffixes, spelling
        self._labels: dict[str, str] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for name, label in labels.items():
            if units := self._segment(name):
                self._labels[spelling(name[units[0].start : units[-1].end])] = label
                self._lengths[spelling(units[0].text)].add(len(units))

    @classmethod
    def for_gold(
        cls, names: Iterable[str], language: str, suffixes: re.Pattern[str] = PARTICLES
    ) -> Self:
        """Return a finder that allows Korean particles, and both Vietnamese places of a tone."""
        own = suffixes if language in KOREAN else None
        return cls(dict.fromkeys(names, TARGET), language, own, _tone_on_first_vowel)

    def find(self, text: str) -> list[Span]:
        """Return all mentions in a text, including overlapping ones."""
        units = self._segment(text)
        return [
            Span(start=unit.start, end=end, label=label)
            for index, unit in enumerate(units)
            for length in self._lengths.get(self._spelling(unit.text), ())
            if index + length <= len(units)
            for end in [units[index + length - 1].end]
            if (label := self._labels.get(self._spelling(text[unit.start : end])))
            and self._stands_alone(text, unit.start, end)
        ]

    def _stands_alone(self, text: str, start: int, end: int) -> bool:
        if not self._suffixes:
            return True
        starts_a_word = not (start and text[start - 1].isalnum() and text[start].isalnum())
        return starts_a_word and (
            not text[end - 1].isalnum() or bool(self._suffixes.match(nfc(text[end : end + 40])))
        )


def _tone_on_first_vowel(text: str) -> str:
    """Return a text in NFC, with Hoà as Hòa and Thuỷ as Thủy."""
    if text.isascii():
        return text
    return nfc(_LATE_TONE.sub(r"\1\3\2", unicodedata.normalize("NFD", text)))


def find_targets(targets: Iterable[str], text: str, language: str) -> list[Span]:
    """Return all mentions of the targets.

    A target without any is searched for in any letter case, and in Korean before any suffix.
    """
    spans = MentionFinder.for_gold(targets := list(targets), language).find(text)
    found = {_tone_on_first_vowel(span.of(text)) for span in spans}
    others = [name.lower() for name in targets if _tone_on_first_vowel(name) not in found]
    if others and len(lowered := text.lower()) == len(text):
        known, finder = set(spans), MentionFinder.for_gold(others, language, _ANY_SUFFIX)
        spans += [span for span in finder.find(lowered) if span not in known]
    return spans
