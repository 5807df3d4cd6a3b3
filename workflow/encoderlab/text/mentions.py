"""Find every mention of known names in a text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from encoderlab.text.examples import TARGET, Span
from encoderlab.text.units import nfc, unit_splitter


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

    def __init__(self, labels: Mapping[str, str], language: str) -> None:
        """Index the names in `labels`, which maps each name to the label of its mentions."""
        self._segment = unit_splitter(language)
        self._labels: dict[str, str] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for name, label in labels.items():
            if units := self._segment(name):
                self._labels[nfc(name[units[0].start : units[-1].end])] = label
                self._lengths[units[0].text].add(len(units))

    def find(self, text: str) -> list[Span]:
        """Return all mentions in a text, including overlapping ones."""
        units = self._segment(text)
        return [
            Span(start=unit.start, end=end, label=label)
            for index, unit in enumerate(units)
            for length in self._lengths.get(unit.text, ())
            if index + length <= len(units)
            for end in [units[index + length - 1].end]
            if (label := self._labels.get(nfc(text[unit.start : end])))
        ]


def find_targets(targets: Iterable[str], text: str, language: str) -> list[Span]:
    """Return all mentions of the targets, ignoring case for a target that has no exact match."""
    names = dict.fromkeys(targets, TARGET)
    spans = MentionFinder(names, language).find(text)
    found = {nfc(span.of(text)) for span in spans}
    others = {name.lower(): TARGET for name in names if nfc(name) not in found}
    if others and len(lowered := text.lower()) == len(text):
        known = set(spans)
        spans += [
            span for span in MentionFinder(others, language).find(lowered) if span not in known
        ]
    return spans
