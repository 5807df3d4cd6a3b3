"""Count what scored rows share with the rows that a model learned from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from encoderlab.data import dependence, near_duplicates
from encoderlab.data.findings import is_notable
from encoderlab.data.rows import Splits
from encoderlab.text.examples import Example
from encoderlab.text.wording import agreeing


class Shared(NamedTuple):
    """These count the later rows that have something of the earlier ones."""

    rows: int = 0  # all of the later ones
    equal: int = 0
    near: int = 0  # other rows, which have a near duplicate
    first_text: int = 0  # other pairs, whose first text or a near duplicate of it is there
    second_text: int = 0
    groups: int = 0  # all of the later ones
    shared_groups: int = 0
    are_questions: bool = False

    @classmethod
    def of(cls, earlier: Sequence[Example], later: Sequence[Example]) -> "Shared":
        whole = dict.fromkeys(example.whole_text for example in earlier)
        twins = _found_in(whole, (example.whole_text for example in later))
        others = [example for example in later if example.whole_text not in twins]
        pairs, parts = [example for example in others if example.second_text], set[str]()
        if pairs:
            texts = ([text for _, text in dependence.texts_of(x)] for x in (earlier, pairs))
            parts = _found_in(*texts)
        groups = set(map(dependence.group_of, later)) - {None}
        equal = sum(example.whole_text in whole for example in later)
        return cls(
            rows=len(later),
            equal=equal,
            near=len(later) - len(others) - equal,
            first_text=sum(example.text in parts for example in pairs),
            second_text=sum(example.second_text in parts for example in pairs),
            groups=len(groups),
            shared_groups=len(groups.intersection(map(dependence.group_of, earlier))),
            are_questions=any(example.question for example in later),
        )

    @classmethod
    def in_folds(cls, folds: Sequence[Splits]) -> "Shared":
        """Sum what each fold's tested rows share with its training rows."""
        each = [cls.of(splits["train"], splits["test"]) for splits in folds]
        return cls._make(map(sum, zip(*each, strict=True)))

    def sentences(self, later: str, earlier: str) -> Iterator[str]:
        """Yield a finding for each kind of sharing that is common enough to move a score.

        `later` is the name of a split, or empty where all rows are tested.
        """
        total = f"{self.rows:,} {later}".rstrip()
        if is_notable(self.equal + self.near, self.rows):
            have = f"{agreeing(self.near, 'has', 'have')} a near duplicate"
            text = f"{self.equal or self.near:,} of {total} texts"
            if self.equal:
                more = f", and {self.near:,} more {have} there" if self.near else ""
                yield f"{text} {agreeing(self.equal, 'is', 'are')} also in {earlier}{more}"
            else:
                yield f"{text} {have} in {earlier}"
        roles = ("passage", "question") if self.are_questions else ("first text", "second text")
        counts = zip(roles, (self.first_text, self.second_text), strict=True)
        if notable := [(role, count) for role, count in counts if is_notable(count, self.rows)]:
            (role, count), *others = notable
            verb = agreeing(count, "shares its", "share their")
            more = "".join(f", and {number:,} their {name}" for name, number in others)
            yield f"{count:,} of {total} rows {verb} {role} with {earlier}{more}"
        if count := self.shared_groups:
            groups = f"{count:,} of {self.groups:,} groups" + (later and f" of {later}")
            yield f"{groups} {agreeing(count, 'is', 'are')} also in {earlier}"


def _found_in(earlier: Iterable[str], later: Iterable[str]) -> set[str]:
    """Return the later texts that are among the earlier ones, or nearly are."""
    known, wanted = list(earlier), list(later)
    near = near_duplicates.MinHashIndex(known).query(wanted)
    return set(known).intersection(wanted) | {duplicate.text for duplicate in near}
