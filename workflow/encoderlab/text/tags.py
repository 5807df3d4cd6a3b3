"""Spans to IOB2 tags and back."""

from collections.abc import Iterable, Sequence

from seqeval.scheme import IOB2, Tokens

from encoderlab.text.spans import Span
from encoderlab.text.units import Unit


class TagSet:
    """Tag 0 is O. Label `k` begins with tag `2k + 1` and goes on with tag `2k + 2`."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self.names = ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
        self._begin = {label: 2 * k + 1 for k, label in enumerate(labels)}
        # seqeval strips hyphens from a label's edges, so it is given numbers.
        self._numbered = ["O", *(f"{prefix}-{k}" for k in range(len(labels)) for prefix in "BI")]

    def __len__(self) -> int:
        return len(self.names)

    def may_follow(self, previous: int, tag: int) -> bool:
        """A text starts as if after O."""
        return not self.names[tag].startswith("I-") or previous in (tag - 1, tag)

    def encode(self, units: Sequence[Unit], spans: Iterable[Span]) -> list[int]:
        """One tag a unit. A span that does not start and end with a unit is left out."""
        starts = {unit.start: index for index, unit in enumerate(units)}
        ends = {unit.end: index for index, unit in enumerate(units)}
        tags = [0] * len(units)
        for span in spans:
            if span.start in starts and span.end in ends:
                first, last, begin = starts[span.start], ends[span.end], self._begin[span.label]
                tags[first : last + 1] = [begin] + [begin + 1] * (last - first)
        return tags

    def runs(self, tags: Sequence[int]) -> list[tuple[int, int, str]]:
        """The first unit, the unit after the last, and the label of each span."""
        # Most tags are O, and one of them parts two spans as well as many do.
        kept = [at for at, tag in enumerate(tags) if tag or (at and tags[at - 1])]
        return [
            (kept[entity.start], kept[entity.end - 1] + 1, self.labels[int(entity.tag)])
            for entity in Tokens([self._numbered[tags[at]] for at in kept], IOB2).entities
        ]

    def decode(self, units: Sequence[Unit], tags: Sequence[int]) -> list[Span]:
        return [
            Span(start=units[first].start, end=units[stop - 1].end, label=label)
            for first, stop, label in self.runs(tags)
        ]
