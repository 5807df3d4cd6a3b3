"""Cutting examples into train, dev and test by a hash of their text."""

import hashlib
from collections.abc import Mapping

from encoderlab.config.schema import SPLITS, Size, SplitName
from encoderlab.text.examples import Example

SEED = 0


def split(
    examples: list[Example], sizes: Mapping[SplitName, Size | None]
) -> dict[SplitName, list[Example]]:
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
        pieces[name], start = examples[start:end], end
        if not pieces[name]:
            raise ValueError(
                f"{total:,} labelled examples leave none for the {name} split. "
                "Add rows, check the columns, or change the sizes"
            )
    return pieces


def _rank(example: Example) -> bytes:
    return hashlib.sha256(f"{SEED}:{example.text}".encode()).digest()
