"""Divide examples into stratified folds, and draw nested subsets of a training split."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import not_
from pathlib import Path
from typing import Annotated

from pydantic import Field

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.data.rows import Splits
from encoderlab.data.splits import dependence, splitting, twins
from encoderlab.data.splits.dependence import Limits
from encoderlab.files import Record
from encoderlab.text.examples import Example, Input

DEV_SHARE = 0.1  # of all rows, which each fold's model chooses on
FEWEST_GROUPS_PER_FOLD = 4
FEWEST_FOR_DEV = 4  # rows of a class; with fewer, training needs all that are not tested

Groups = Sequence[list[int]]  # the indices of the examples that must stay together


class FoldOfRow(Record):
    id: str
    test: int  # the fold that tests this example, from 1
    dev: int | None  # the fold whose model chooses on it, if any
    # A picked row is never scored. It has the folds of any scored twin, and else the test fold 0.
    picked: Annotated[bool, Field(exclude_if=not_)] = False

    def split_in(self, fold: int) -> SplitName | None:
        if fold not in (self.test, self.dev):
            return "train"
        return None if self.picked else "test" if fold == self.test else "dev"


def assign(examples: Sequence[Example], count: int, split_twins: bool) -> list[FoldOfRow]:
    """Give each example its fold. A part of each fold is the dev split of the fold before it."""
    if split_twins:
        return _assign_all(examples, same_texts(examples), count)
    twin_links = twins.find(examples).links
    fewest = max(Limits().fewest, FEWEST_GROUPS_PER_FOLD * count)

    def within(limits: Limits) -> list[FoldOfRow]:
        groups = dependence.for_splitting(examples, twin_links, limits).groups
        return _assign_all(examples, groups.members(), count)

    try:
        return within(Limits(fewest=fewest))
    except ValueError:  # The rows that share one text may fill a whole fold.
        return within(Limits(largest=0.5 / count, fewest=fewest))


def _assign_all(examples: Sequence[Example], groups: Groups, count: int) -> list[FoldOfRow]:
    """Divide the rows that are scored, and keep each picked one beside its scored twins."""
    scored = [at for at, example in enumerate(examples) if not is_picked(example)]
    places = {at: place for place, at in enumerate(scored)}
    own = [[places[at] for at in group if at in places] for group in groups]
    rows = _assign([examples[at] for at in scored], list(filter(None, own)), count)
    found = dict(zip(scored, rows, strict=True))
    for group, mates in zip(groups, own, strict=True):
        test, dev = (rows[mates[0]].test, rows[mates[0]].dev) if mates else (0, None)
        for at in (at for at in group if at not in places):
            found[at] = FoldOfRow(id=examples[at].id, test=test, dev=dev, picked=True)
    return [found[at] for at in range(len(examples))]


def is_picked(example: Example) -> bool:
    return bool(getattr(example, "picked", False))


def _assign(examples: Sequence[Example], groups: Groups, count: int) -> list[FoldOfRow]:
    if len(groups) < FEWEST_GROUPS_PER_FOLD * count:
        raise ValueError(
            f"its {len(examples):,} labelled examples are {len(groups):,} different texts or "
            f"groups, and {count} folds need {FEWEST_GROUPS_PER_FOLD * count}. Add rows, or lower "
            "'folds'"
        )
    totals = Counter(name for example in examples for name in splitting.classes_of(example))
    rare = {name for name, total in totals.items() if total < FEWEST_FOR_DEV}
    found = {}
    for number, rows in enumerate(stratified(examples, groups, count)):
        members = set(rows)
        own = [group for group in groups if group[0] in members]
        if len(own) < 2:
            raise ValueError(
                f"{max(map(len, groups)):,} of its {len(examples):,} examples are one group, or "
                "near duplicates of one text, which is too many to divide into even folds. Remove "
                "'folds', or add other rows"
            )
        own.remove(max(own, key=len))  # so that dev is small, and never all of the training rows
        common = [x for x in own if not any(rare & splitting.classes_of(examples[at]) for at in x)]
        dev = set(stratified(examples, common or own, max(1, round(1 / count / DEV_SHARE)))[0])
        for at in rows:
            chooses_for = (number - 1) % count + 1 if at in dev else None
            found[at] = FoldOfRow(id=examples[at].id, test=number + 1, dev=chooses_for)
    return [found[at] for at in range(len(examples))]


def splits_of(examples: Sequence[Example], path: Path) -> list[Splits]:
    """Return each fold's train, dev and test, from all examples and the file of their folds."""
    rows = FoldOfRow.read_all(path)
    folds: list[Splits] = []
    for number in range(1, max(row.test for row in rows) + 1):
        folds.append({name: [] for name in SPLITS})
        for example, row in zip(examples, rows, strict=True):
            if split := row.split_in(number):
                folds[-1][split].append(example)
    return folds


def same_texts(examples: Sequence[Example]) -> list[list[int]]:
    groups = defaultdict(list)
    for at, example in enumerate(examples):
        groups[example.text].append(at)
    return list(groups.values())


def stratified(examples: Sequence[Example], groups: Groups, count: int) -> list[list[int]]:
    """Divide the groups into parts that have about the same size and share of each class.

    Large groups and rare classes are placed first, each where its classes are least present.
    Scores are dealt out in their order.
    """
    classes = [
        Counter(x for at in group for x in splitting.classes_of(examples[at])) for group in groups
    ]
    totals: Counter[str] = Counter()
    for own in classes:
        totals.update(own)

    def urgency(number: int) -> tuple[int, int, float, bytes]:
        first = examples[groups[number][0]]
        rarest = min((totals[name] for name in classes[number]), default=len(examples))
        return -len(groups[number]), rarest, first.score or 0, rank(first)

    parts: list[list[int]] = [[] for _ in range(count)]
    held = [Counter[str]() for _ in parts]
    for number in sorted(range(len(groups)), key=urgency):
        own = classes[number]
        presence = [sum(has[x] * n / totals[x] ** 2 for x, n in own.items()) for has in held]
        _, _, best = min(zip(presence, map(len, parts), range(count), strict=True))
        parts[best] += groups[number]
        held[best].update(own)
    return [sorted(part) for part in parts]


def subset(examples: Sequence[Example], size: int | None, seed: int) -> list[Example]:
    """Return `size` examples with each class at its share, and at least once where there is room.

    With the same seed, a larger subset holds every smaller one.
    """
    if size is None or size >= len(examples):
        return list(examples)
    totals = Counter(name for example in examples for name in splitting.classes_of(example))
    by_class = defaultdict(list)
    for at in sorted(range(len(examples)), key=lambda at: rank(examples[at], seed)):
        names = sorted(splitting.classes_of(examples[at]))
        by_class[min(names, key=totals.__getitem__, default="")].append(at)
    order = sorted(
        (place and (place + 0.5) / len(rows), -len(rows), at)
        for rows in by_class.values()
        for place, at in enumerate(rows)
    )
    return [examples[at] for at in sorted(at for *_, at in order[:size])]


def shots(examples: Sequence[Example], count: int | None, seed: int) -> list[Example]:
    """Return `count` examples of each class, or all of a class that has fewer."""
    if count is None:
        return list(examples)
    by_class = defaultdict(list)
    for at in sorted(range(len(examples)), key=lambda at: rank(examples[at], seed)):
        by_class[examples[at].label].append(at)
    return [examples[at] for at in sorted(at for rows in by_class.values() for at in rows[:count])]


def rank(example: Input, seed: int = 0) -> bytes:
    """Return a key that sorts texts at random, and alike whatever others there are."""
    return hashlib.sha256(f"{seed}:{example.whole_text}".encode()).digest()
