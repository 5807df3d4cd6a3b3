"""Convert spans to IOB2 tags and back, and write them as BIO files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from seqeval.scheme import IOB2, Tokens

from encoderlab.text.examples import Span
from encoderlab.text.units import Unit, unit_splitter

TAG = re.compile(r"O|[BIES](-.+)?|[MLU]-.+")  # in any of the usual schemes
DASH = "-"  # stands for O in some files
Columns = list[list[str]]  # the tokens, and then a column of tags for each list of spans
_UNDERSCORED, _SUFFIXED = re.compile(r"([BIESMLU])_(.+)"), re.compile(r"(.+)[-_]([BIES])")


def prefixed(tag: str) -> str:
    """Return a tag such as `b-LOC`, `B_LOC` or `LOC-B` as `B-LOC`, and any other as it is."""
    if TAG.fullmatch(capital := tag[:1].upper() + tag[1:]):
        return capital
    if match := _UNDERSCORED.fullmatch(capital):
        return f"{match[1]}-{match[2]}"
    return f"{match[2]}-{match[1]}" if (match := _SUFFIXED.fullmatch(tag)) else tag


def are_span_tags(tags: Sequence[str]) -> bool:
    """Tell whether tags mark spans: they have prefixes such as B-, or O is the commonest."""
    counts = Counter(tags)
    with_prefix = sum(count for tag, count in counts.items() if TAG.fullmatch(prefixed(tag)))
    with_prefix += counts[DASH] if with_prefix > counts["O"] else 0
    return with_prefix >= 0.95 * len(tags) or counts["O"] >= max(*counts.values(), len(tags) / 4, 2)


class PlainTags:
    """Plain tags, such as parts of speech, may stand in any order."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def __len__(self) -> int:
        return len(self.names)

    def may_follow(self, previous: int, tag: int) -> bool:
        return True


class TagSet(PlainTags):
    """Tags are numbered: 0 is O, and label `k` has the B tag `2k + 1` and the I tag `2k + 2`."""

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__(["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")])
        self.labels = list(labels)
        self._begin = {label: 2 * k + 1 for k, label in enumerate(labels)}
        # seqeval strips hyphens from a label's edges, so it is given numbers.
        self._numbered = ["O", *(f"{prefix}-{k}" for k in range(len(labels)) for prefix in "BI")]

    def may_follow(self, previous: int, tag: int) -> bool:
        """Return whether IOB2 allows `tag` after `previous`. Use O as `previous` at the start."""
        return not self.names[tag].startswith("I-") or previous in (tag - 1, tag)

    def encode(self, units: Sequence[Unit], spans: Iterable[Span]) -> list[int]:
        """Return one tag per unit, skipping spans that do not start and end on unit boundaries."""
        starts = {unit.start: index for index, unit in enumerate(units)}
        ends = {unit.end: index for index, unit in enumerate(units)}
        tags = [0] * len(units)
        for span in spans:
            if span.start in starts and span.end in ends:
                first, last, begin = starts[span.start], ends[span.end], self._begin[span.label]
                tags[first : last + 1] = [begin] + [begin + 1] * (last - first)
        return tags

    def runs(self, tags: Sequence[int]) -> list[tuple[int, int, str]]:
        """Return each tagged span as (first unit, unit after the last, label)."""
        # Most tags are O. For speed, keep only the first O after each span.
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


def bio_table(text: str, language: str, *layers: Sequence[Span], exact: bool = False) -> Columns:
    """Tag a text's tokens. With `exact`, a token is cut where a span starts or ends inside it."""
    units = unit_splitter(language)(text)
    if exact:
        borders = {at for spans in layers for span in spans for at in (span.start, span.end)}
        units = [piece for unit in units for piece in _pieces(text, unit, borders)]
    tags = TagSet(sorted({span.label for spans in layers for span in spans}))
    columns = ([tags.names[tag] for tag in tags.encode(units, spans)] for spans in layers)
    return [[unit.text for unit in units], *columns]


def bio_lines(texts: Iterable[Columns]) -> Iterator[str]:
    """Yield one line for each token with its tags, and an empty line after each text."""
    for columns in texts:
        yield from map("\t".join, zip(*columns, strict=True))
        yield ""


def _pieces(text: str, unit: Unit, borders: set[int]) -> list[Unit]:
    if not (inside := [at for at in range(unit.start + 1, unit.end) if at in borders]):
        return [unit]
    return [Unit(a, b, text[a:b]) for a, b in pairwise([unit.start, *inside, unit.end])]
