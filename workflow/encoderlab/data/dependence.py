"""Find the rows that depend on each other, and so count as one.

These are the rows of a declared group, twins, and rows that share a passage or either text of a
pair. They stay on one side of the splits that we make, and are resampled together in intervals.
Sharing does not count where it would chain most rows together, as a fixed question does.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from encoderlab.data import twins
from encoderlab.data.row_groups import Link, RowGroups, links_by
from encoderlab.data.rows import PlacedExample
from encoderlab.text.examples import Example

COMMON = 0.1  # A text in more than this share of the rows may be fixed wording.

Tie = list[list[Link]]  # one way of sharing, with the links that each shared text makes


class Limits(NamedTuple):
    """Sharing chains the rows if it leaves a group that is too large, or too few groups."""

    largest: float = 0.5  # as a share of the rows
    fewest: int = 10

    def allow(self, before: RowGroups, after: RowGroups) -> bool:
        old, new = before.sizes, after.sizes
        is_small = max(new) <= max(self.largest * sum(new), *old)
        return is_small and len(new) >= min(self.fewest, len(old))


class Dependence(NamedTuple):
    groups: RowGroups
    kept: list[list[Link]] = []  # the links of each tie, without those that would chain the rows

    def with_tie(self, tie: Tie, limits: Limits) -> "Dependence":
        """Join the rows that share any of a tie's texts, or else any that is not common."""
        rare = [links for links in tie if len(links) < COMMON * len(self.groups.firsts)]
        for texts in (tie, rare):
            links = list(chain.from_iterable(texts))
            if limits.allow(self.groups, after := self.groups.joined(links)):
                return Dependence(after, [*self.kept, links])
        return Dependence(self.groups, [*self.kept, []])


def declared_links(examples: Sequence[Example]) -> list[Link]:
    """Link the rows to which the task's `group` column gives one name, such as an author's."""
    return list(chain.from_iterable(links_by(enumerate(map(group_of, examples)))))


def group_of(example: Example) -> str | None:
    return example.group if isinstance(example, PlacedExample) else None


def groups_of(examples: Sequence[Example]) -> RowGroups:
    """Return the groups that a split keeps together under default settings."""
    return for_splitting(examples, twins.find(examples).links, Limits()).groups


def for_splitting(
    examples: Sequence[Example], twin_links: list[Link] | None, limits: Limits
) -> Dependence:
    """Return the groups that a split must not part. Without `twin_links`, twins may be parted."""
    apart = RowGroups.apart(len(examples))
    found = Dependence(apart.joined([*declared_links(examples), *(twin_links or [])]))
    for tie in _ties(examples, near=twin_links is not None):
        found = found.with_tie(tie, limits)
    return found


def for_resampling(examples: Sequence[Example], trained: Container[str] = ()) -> RowGroups:
    """Return the groups of some scored examples. `trained` has the texts of the training rows.

    A few texts that training has too are fixed wording. A few new ones are a small sample.
    """
    found = Dependence(RowGroups.apart(len(examples)).joined(declared_links(examples)))
    new = links_by((at, text) for at, text in texts_of(examples) if text not in trained)
    for tie in ([twins.find(examples).links], new):
        found = found.with_tie(tie, Limits(fewest=1))
    for tie in _ties(examples, near=True):
        found = found.with_tie(tie, Limits())
    return found.groups


def texts_of(examples: Sequence[Example]) -> Iterator[tuple[int, str]]:
    """Yield each example's index with its text, and again with any second text."""
    for at, example in enumerate(examples):
        yield from ((at, text) for text in (example.text, example.second_text) if text)


def _ties(examples: Sequence[Example], near: bool) -> Iterator[Tie]:
    """Yield the ways in which rows share a text. An earlier one wins if both cannot be kept."""
    yield links_by((at, example.text) for at, example in enumerate(examples))
    if not any(example.second_text for example in examples):
        return
    rows, texts = zip(*texts_of(examples), strict=True)
    yield links_by(zip(rows, texts, strict=True))
    if near:
        alike = RowGroups.apart(len(texts)).joined(twins.links_between(texts))
        yield links_by(zip(rows, alike.firsts, strict=True))
