"""Mending a cut that puts twins on two sides, or leaves a class out of a split.

Twins are equal texts and near duplicates, as the audit finds them. They form groups, which only
move whole. Each split keeps its size as far as the groups allow. Texts that fill in one template
are compared without it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.data import near_duplicates
from encoderlab.text.examples import Example

Cut = dict[SplitName, list[Example]]

# A class that is too rare for every split goes to them in this order.
BY_NEED: tuple[SplitName, ...] = ("train", "test", "dev")
FEWEST_IN_TEMPLATE = 20
MISLABELLED = 0.05  # the share of true twins that may have another answer by mistake


class Group(NamedTuple):
    members: list[int]  # places in the order of the cut
    classes: frozenset[str]


def repaired(cut: Mapping[SplitName, list[Example]]) -> Cut:
    """Return the same cut if nothing is wrong with it, or if nothing can be done about that."""
    names = [name for name in SPLITS if name in cut]
    examples = [example for name in names for example in cut[name]]
    sides = [name for name in names for _ in cut[name]]
    every = frozenset().union(*map(_classes, examples))
    is_complete = all(every == frozenset().union(*map(_classes, cut[name])) for name in names)
    texts, sizes = [example.whole_text for example in examples], Counter(sides)
    if not (parted := list(_parted(texts, sides))) and is_complete:
        return dict(cut)
    twins = _twins(examples, texts)
    if own := _without_templates(examples, twins, max(FEWEST_IN_TEMPLATE, min(sizes.values()))):
        texts = [own.get(at, text) for at, text in enumerate(texts)]
        if not (parted := list(_parted(texts, sides))) and is_complete:
            return dict(cut)
        twins = _twins(examples, texts)
    while True:
        for first, second in parted:
            twins.merge(first, second)
        groups = _groups(examples, twins)
        is_whole = all(len({sides[at] for at in group.members}) == 1 for group in groups)
        placed = [sides[group.members[0]] for group in groups] if is_whole else _fill(groups, sizes)
        _spread_classes(groups, placed)
        for group, side in zip(groups, placed, strict=True):
            for at in group.members:
                sides[at] = side
        # The search is approximate, so the audit's own could still find a pair.
        if not (parted := list(_parted(texts, sides))):
            pairs = list(zip(examples, sides, strict=True))
            return {name: [example for example, side in pairs if side == name] for name in names}


def _classes(example: Example) -> frozenset[str]:
    return frozenset(example.aspects or example.labels)


def _without_templates(examples: list[Example], twins: DisjointSet, most: int) -> dict[int, str]:
    """Return what is left of each text that fills in a template, by its place.

    A template shows as a group of more than `most` twins with several answers. Kept together, they
    would all be in train, and test would have none of their kind.
    """
    own = {}
    for members in twins.subsets():
        if len(members) <= most:
            continue
        others = len(members) - max(Counter(_answer(examples[at]) for at in members).values())
        if others > MISLABELLED * len(members):
            runs = {at: _runs_around(examples[at].whole_text) for at in members}
            counts = Counter(run for found in runs.values() for run in set(found))
            for at, found in runs.items():
                own[at] = "".join(run[1] for run in found if 2 * counts[run] <= len(members))
    return own


def _runs_around(text: str) -> list[str]:
    """Return each character with its two neighbours."""
    padded = f" {text} "
    return [padded[at : at + 3] for at in range(len(text))]


def _answer(example: Example) -> tuple[frozenset[str], frozenset[str]]:
    strings = frozenset(span.of(example.text) for span in example.spans or [])
    return frozenset(example.labels), strings


def _parted(texts: list[str], sides: list[SplitName]) -> Iterator[tuple[int, int]]:
    """Yield the places of twins that lie in two splits."""
    places: dict[SplitName, dict[str, int]] = {name: {} for name in SPLITS if name in sides}
    for at, (text, side) in enumerate(zip(texts, sides, strict=True)):
        places[side].setdefault(text, at)
    for shared in near_duplicates.between({name: list(own) for name, own in places.items()}):
        earlier, later = places[shared.earlier], places[shared.later]
        yield from ((earlier[text], later[text]) for text in shared.equal)
        yield from ((earlier[twin.earlier], later[twin.text]) for twin in shared.near)


def _twins(examples: list[Example], texts: list[str]) -> DisjointSet:
    """Pairs that share their first text stay together too."""
    twins, index = DisjointSet(range(len(examples))), near_duplicates.Index([])
    by_first: dict[str, int] = {}
    by_whole: dict[str, int] = {}
    for at, (example, text) in enumerate(zip(examples, texts, strict=True)):
        twins.merge(at, by_first.setdefault(example.text, at))
        if text not in by_whole:
            for twin in index.add(text):
                twins.merge(at, by_whole[twin.earlier])
        twins.merge(at, by_whole.setdefault(text, at))
    return twins


def _groups(examples: list[Example], twins: DisjointSet) -> list[Group]:
    return [
        Group(members, frozenset().union(*(_classes(examples[at]) for at in members)))
        for members in sorted(map(sorted, twins.subsets()))
    ]


def _fill(groups: list[Group], sizes: Counter[SplitName]) -> list[SplitName]:
    """Fill the smaller splits from the end of the order. The largest takes all that is left."""
    if len(groups) < len(sizes):
        raise ValueError(
            f"its {sizes.total():,} examples are copies or near duplicates of only {len(groups)} "
            f"texts, too few for {len(sizes)} splits. Add other texts, or give each split's file"
        )
    [(largest, _)] = sizes.most_common(1)
    room = {name: sizes[name] for name in reversed(SPLITS) if name in sizes and name != largest}
    placed = [largest] * len(groups)
    for at in reversed(range(len(groups))):
        size = len(groups[at].members)
        if name := next((name for name in room if size <= room[name]), None):
            placed[at], room[name] = name, room[name] - size
    for name in sizes:
        if name not in placed:
            spare = (at for at, side in enumerate(placed) if placed.count(side) > 1)
            placed[min(spare, key=lambda at: len(groups[at].members))] = name
    return placed


def _spread_classes(groups: list[Group], placed: list[SplitName]) -> None:
    """Swap groups until each split has each class, as far as sizes and rare classes allow."""
    holders = defaultdict(list)
    counts: dict[SplitName, Counter[str]] = {name: Counter() for name in BY_NEED if name in placed}
    for at, group in enumerate(groups):
        counts[placed[at]].update(group.classes)
        for label in group.classes:
            holders[label].append(at)

    def move(at: int, side: SplitName) -> None:
        counts[placed[at]].subtract(groups[at].classes)
        counts[side].update(groups[at].classes)
        placed[at] = side

    def is_spare(at: int) -> bool:
        return all(counts[placed[at]][label] > 1 for label in groups[at].classes)

    for name in counts:
        needier = BY_NEED[: BY_NEED.index(name)]
        own = [at for at, side in enumerate(placed) if side == name]
        for label in sorted(label for label in holders if not counts[name][label]):
            donors = [at for at in holders[label] if placed[at] not in needier or is_spare(at)]
            own = [at for at in own if placed[at] == name and is_spare(at)]
            if counts[name][label] or not (donors and own):
                continue
            donor = min(donors, key=lambda at: (not is_spare(at), len(groups[at].members)))
            size = len(groups[donor].members)
            move(min(own, key=lambda at: abs(len(groups[at].members) - size)), placed[donor])
            move(donor, name)
