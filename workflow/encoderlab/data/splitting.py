"""Split examples into train, dev and test by a hash of their text, and repair such a split.

A repair keeps exact and near duplicates, and the rows of a group, in one split, and gives each
split each class. The splits keep their sizes as far as the groups of duplicates allow. Texts that
are generated from one template are compared without the template's wording.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from encoderlab.config.schema import SPLITS, Size, SplitName
from encoderlab.data import near_duplicates
from encoderlab.data.rows import PlacedExample, Splits
from encoderlab.text.examples import Example

if TYPE_CHECKING:
    from scipy.cluster.hierarchy import DisjointSet

SEED = 0
# A class that is too rare to be in every split goes to the splits in this order.
BY_NEED: tuple[SplitName, ...] = ("train", "test", "dev")
FEWEST_IN_TEMPLATE = 20
MISLABELLED = 0.05  # the share of true duplicates that may have another answer by mistake


class AllAlike(ValueError):
    """No split of these examples keeps their near duplicates and groups together."""


def split(examples: Sequence[Example], sizes: Mapping[SplitName, Size | None]) -> Splits:
    """Split examples by counts or shares. A size of None takes the rest.

    Counts are met exactly. With shares, equal texts stay on one side.
    """
    if len(sizes) > 1:
        examples = sorted(examples, key=_rank)
    total = len(examples)
    wanted = {
        name: size * total if isinstance(size, float) else size
        for name, size in sizes.items()
        if size is not None
    }
    rest = total - sum(wanted.values())
    by_share = any(isinstance(size, float) for size in sizes.values())
    if not by_share and len(wanted) == len(sizes) and rest:
        raise ValueError(
            f"'split' asks for {sum(wanted.values()):,} examples, and there are {total:,}. "
            "Correct the counts, or give shares"
        )
    pieces, start, border = {}, 0, 0.0
    for name in (name for name in SPLITS if name in sizes):
        border += wanted.get(name, rest)
        end = max(start, round(border))
        while by_share and 0 < end < total and examples[end].text == examples[end - 1].text:
            end += 1
        pieces[name], start = list(examples[start:end]), end
        if not pieces[name]:
            raise ValueError(
                f"{total:,} labelled examples leave none for the {name} split. "
                "Add rows, check the columns, or change the sizes"
            )
    return pieces


def split_by_column(examples: Sequence[PlacedExample], dev_size: Size) -> Splits:
    """Keep the rows' own splits. Without test rows, dev is the test; a dev is cut from train."""
    own: Splits = {name: [e for e in examples if e.split == name] for name in SPLITS}
    if not own["test"]:
        own["dev"], own["test"] = [], own["dev"]
    if not (own["train"] and own["test"]):
        raise ValueError(
            "its column of splits leaves no labelled row for train, or none for dev and test. "
            "Correct that column, or remove 'columns.split'"
        )
    if own["dev"]:
        return own
    return own | repair_splits(split(own["train"], {"train": None, "dev": dev_size}))


def _group(example: Example) -> str | None:
    """Return the name of the rows, such as one author's, that this one must stay with."""
    return example.group if isinstance(example, PlacedExample) else None


def _rank(example: Example) -> bytes:
    return hashlib.sha256(f"{SEED}:{_group(example) or example.text}".encode()).digest()


class Group(NamedTuple):
    members: list[int]  # indices of examples, counted through the splits in order
    classes: frozenset[str]


def repair_splits(cut: Splits) -> Splits:
    """Return the repaired splits, which are unchanged if they need no repair or allow none."""
    names = [name for name in SPLITS if name in cut]
    examples = [example for name in names for example in cut[name]]
    assignment = [name for name in names for _ in cut[name]]
    all_classes = frozenset().union(*map(classes_of, examples))
    is_complete = all(
        all_classes == frozenset().union(*map(classes_of, cut[name])) for name in names
    )
    texts, sizes = [example.whole_text for example in examples], Counter(assignment)
    mates = list(_group_mates(examples))
    is_complete = is_complete and all(assignment[a] == assignment[b] for a, b in mates)
    if not (leaks := list(_leaks(texts, assignment))) and is_complete:
        return cut
    duplicates = _duplicate_sets(examples, texts)
    largest_group = max(FEWEST_IN_TEMPLATE, min(sizes.values()))
    if own := _strip_templates(examples, duplicates, largest_group):
        texts = [own.get(at, text) for at, text in enumerate(texts)]
        if not (leaks := list(_leaks(texts, assignment))) and is_complete:
            return cut
        duplicates = _duplicate_sets(examples, texts)
    while True:
        for first, second in [*leaks, *mates]:
            duplicates.merge(first, second)
        groups = _groups(examples, duplicates)
        placed = [assignment[group.members[0]] for group in groups]
        if any(len({assignment[at] for at in group.members}) > 1 for group in groups):
            placed = _assign_groups(groups, sizes, bool(mates))
        _spread_classes(groups, placed)
        for group, split in zip(groups, placed, strict=True):
            for at in group.members:
                assignment[at] = split
        # The search is approximate, so check again in the way that the audit does.
        if not (leaks := list(_leaks(texts, assignment))):
            pairs = list(zip(examples, assignment, strict=True))
            return {name: [example for example, split in pairs if split == name] for name in names}


def twin_groups(examples: Sequence[Example]) -> list[list[int]]:
    """Return the indices of each set of exact or near duplicates, joined with their groups."""
    every, texts = list(examples), [example.whole_text for example in examples]
    duplicates = _duplicate_sets(every, texts)
    if own := _strip_templates(every, duplicates, max(FEWEST_IN_TEMPLATE, len(every) // 10)):
        duplicates = _duplicate_sets(every, [own.get(at, text) for at, text in enumerate(texts)])
    for first, second in _group_mates(every):
        duplicates.merge(first, second)
    return [group.members for group in _groups(every, duplicates)]


def _group_mates(examples: list[Example]) -> Iterator[tuple[int, int]]:
    """Yield the index of each example that has a group, with that of the group's first."""
    firsts: dict[str, int] = {}
    for at, example in enumerate(examples):
        if group := _group(example):
            yield firsts.setdefault(group, at), at


def classes_of(example: Example) -> frozenset[str]:
    return frozenset(example.aspects or example.label_names)


def _strip_templates(
    examples: list[Example], duplicates: "DisjointSet", most: int
) -> dict[int, str]:
    """Return each templated text without its template's wording, by example index.

    A template shows as a group of more than `most` duplicates with different answers. If they were
    kept together, all would be in train, and test would have no example of their kind.
    """
    own = {}
    for members in duplicates.subsets():
        if len(members) <= most:
            continue
        others = len(members) - max(Counter(_answer(examples[at]) for at in members).values())
        if others > MISLABELLED * len(members):
            trigrams = {at: _trigrams(examples[at].whole_text) for at in members}
            counts = Counter(trigram for found in trigrams.values() for trigram in set(found))
            for at, found in trigrams.items():
                rare = (trigram for trigram in found if 2 * counts[trigram] <= len(members))
                own[at] = "".join(trigram[1] for trigram in rare)
    return own


def _trigrams(text: str) -> list[str]:
    """Return the trigram that is centred on each character."""
    padded = f" {text} "
    return [padded[at : at + 3] for at in range(len(text))]


def _answer(example: Example) -> tuple[frozenset[str], frozenset[str]]:
    strings = frozenset(span.of(example.text) for span in example.spans or example.answers or [])
    return frozenset([*example.label_names, str(example.score)]), strings


def _leaks(texts: list[str], assignment: list[SplitName]) -> Iterator[tuple[int, int]]:
    """Yield the indices of each pair of duplicates that lie in different splits."""
    places: dict[SplitName, dict[str, int]] = {name: {} for name in SPLITS if name in assignment}
    for at, (text, split) in enumerate(zip(texts, assignment, strict=True)):
        places[split].setdefault(text, at)
    for shared in near_duplicates.between_splits({name: list(own) for name, own in places.items()}):
        earlier, later = places[shared.earlier], places[shared.later]
        yield from ((earlier[text], later[text]) for text in shared.equal)
        yield from ((earlier[near.earlier], later[near.text]) for near in shared.near)


def _duplicate_sets(examples: list[Example], texts: list[str]) -> "DisjointSet":
    """Group exact and near duplicates, and text pairs that have the same first text."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    duplicates, index = DisjointSet(range(len(examples))), near_duplicates.MinHashIndex([])
    by_first: dict[str, int] = {}
    by_whole: dict[str, int] = {}
    for at, (example, text) in enumerate(zip(examples, texts, strict=True)):
        duplicates.merge(at, by_first.setdefault(example.text, at))
        if text not in by_whole:
            for duplicate in index.add(text):
                duplicates.merge(at, by_whole[duplicate.earlier])
        duplicates.merge(at, by_whole.setdefault(text, at))
    return duplicates


def _groups(examples: list[Example], duplicates: "DisjointSet") -> list[Group]:
    return [
        Group(members, frozenset().union(*(classes_of(examples[at]) for at in members)))
        for members in sorted(map(sorted, duplicates.subsets()))
    ]


def _assign_groups(
    groups: list[Group], sizes: Counter[SplitName], by_column: bool
) -> list[SplitName]:
    """Fill the smaller splits with the last groups, and give the rest to the largest split."""
    if len(groups) < len(sizes):
        remedy = "remove 'columns.group'" if by_column else "set 'split_twins: true'"
        raise AllAlike(
            f"its {sizes.total():,} examples are copies or near duplicates of only {len(groups)} "
            f"texts or groups, too few for {len(sizes)} splits. Add others, or give each split's "
            f"file. To let them lie in different splits, {remedy}"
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
            spare = (at for at, split in enumerate(placed) if placed.count(split) > 1)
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

    def move(at: int, split: SplitName) -> None:
        counts[placed[at]].subtract(groups[at].classes)
        counts[split].update(groups[at].classes)
        placed[at] = split

    def is_spare(at: int) -> bool:
        return all(counts[placed[at]][label] > 1 for label in groups[at].classes)

    for name in counts:
        needier = BY_NEED[: BY_NEED.index(name)]
        own = [at for at, split in enumerate(placed) if split == name]
        for label in sorted(label for label in holders if not counts[name][label]):
            donors = [at for at in holders[label] if placed[at] not in needier or is_spare(at)]
            own = [at for at in own if placed[at] == name and is_spare(at)]
            if counts[name][label] or not (donors and own):
                continue
            donor = min(donors, key=lambda at: (not is_spare(at), len(groups[at].members)))
            size = len(groups[donor].members)
            move(min(own, key=lambda at: abs(len(groups[at].members) - size)), placed[donor])
            move(donor, name)
