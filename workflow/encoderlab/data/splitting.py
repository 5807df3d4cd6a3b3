"""Cutting examples into train, dev and test by a hash of their text."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from encoderlab.config.schema import SPLITS, Size, SplitName
from encoderlab.data.rows import Dropped
from encoderlab.data.split_repair import repaired
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.data_jobs import Split
from encoderlab.text.examples import Example

SEED = 0


def split(job: Split) -> None:
    examples = Example.read_all(job.examples)
    try:
        pieces = cut(examples, job.sizes)
        pieces = repaired(pieces) if job.repairs else pieces
    except ValueError as problem:
        ledger = job.examples.with_name("dropped.jsonl")
        reasons = Counter(row.reason for row in Dropped.read_all(ledger))
        lost = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
        hint = f" Labelling dropped {lost}; those rows are in {ledger}." if lost else ""
        raise InputError(f"tasks.{job.task}: {problem}.{hint}") from None
    for name in SPLITS:
        Example.write_all(job.folder / f"{name}.jsonl", pieces.get(name, []))


def cut(
    examples: list[Example], sizes: Mapping[SplitName, Size | None]
) -> dict[SplitName, list[Example]]:
    """Counts are met exactly. With shares, equal texts stay on one side."""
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
