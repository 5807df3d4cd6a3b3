"""Record which of a task's texts a search has met in some shards, and add such records up."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from encoderlab.files import Record

LEAST_WORDS = 10  # Shorter texts occur by chance. Thirteen tokens with punctuation have as many.


class Sighting(Record):
    row: int
    text: int  # 1 for the second text of a pair, or a question
    pieces: int
    found: list[int]  # of those


class SplitSightings(Record):
    rows: int
    sightings: list[Sighting]


class Sightings(Record):
    splits: dict[str, SplitSightings]


class Seen(NamedTuple):
    rows: list[int]
    total: int


def seen_rows(searches: Iterable[Path]) -> dict[str, Seen]:
    """Return each split's rows that have a text of which half the pieces were found."""
    pieces: dict[tuple[str, int, int, int], set[int]] = defaultdict(set)
    totals = {}
    for path in searches:
        for split, own in Sightings.read(path).splits.items():
            totals[split] = own.rows
            for one in own.sightings:
                pieces[split, one.row, one.text, one.pieces].update(one.found)
    seen = {(x, row) for (x, row, _, count), found in pieces.items() if 2 * len(found) >= count}
    return {
        split: Seen(sorted(row for own, row in seen if own == split), total)
        for split, total in totals.items()
    }
