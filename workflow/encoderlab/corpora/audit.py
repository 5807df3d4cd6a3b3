"""Account for each row of a corpus: it is kept, or one step has removed it."""

from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Self

from encoderlab.files import Record

KEPT = "kept"
EXAMPLES_PER_STEP = 5
STEPS = {  # in their order, each with what it removes
    "empty": "Empty rows",
    "bad_row": "Rows that cannot be read",
    "not_selected": "Rows that do not meet 'where'",
    "garbled": "Garbled characters",
    "markup": "Markup, code or addresses",
    "few_letters": "Mostly digits and symbols",
    "short": "Fewer words than 'min_words'",
    "repetitive": "Mostly repeated words",
    "list": "Menus and lists",
    "no_sentences": "No sentences",
    "other_language": "Another language",
    "duplicate": "Duplicates",
    "near_duplicate": "Near duplicates",
    KEPT: "Kept",
}


class Cleaning(Record):
    """These are the keys of a corpus that decide what cleaning removes."""

    language: str
    min_words: int


class Tally(Record):
    passages: int = 0
    characters: int = 0
    examples: list[str] = []


class CorpusAudit(Record):
    steps: dict[str, Tally]

    @classmethod
    def merged(cls, shards: Iterable[Self]) -> Self:
        """Add up the audits of shards. The examples come from as many shards as possible."""
        audits, steps = list(shards), {}
        for step in STEPS:
            own = [audit.steps[step] for audit in audits if step in audit.steps]
            in_turn = chain.from_iterable(zip_longest(*(tally.examples for tally in own)))
            steps[step] = Tally(
                passages=sum(tally.passages for tally in own),
                characters=sum(tally.characters for tally in own),
                examples=list(filter(None, in_turn))[:EXAMPLES_PER_STEP],
            )
        return cls(steps=steps)

    @property
    def total(self) -> Tally:
        return Tally(
            passages=sum(tally.passages for tally in self.steps.values()),
            characters=sum(tally.characters for tally in self.steps.values()),
        )

    def described(self) -> list[tuple[str, Tally]]:
        return [(STEPS[step], tally) for step, tally in self.steps.items()]

    def summary(self) -> str:
        """Say how much is kept, and which step removed the most if that is less than half."""
        kept, total = self.steps[KEPT], self.total
        text = f"{kept.passages:,} of {total.passages:,} rows are kept."
        if 2 * kept.characters < total.characters:
            step, tally = max(self.described()[:-1], key=lambda found: found[1].characters)
            text += f" '{step}' removed {tally.characters / total.characters:.0%} of the text."
        return text
