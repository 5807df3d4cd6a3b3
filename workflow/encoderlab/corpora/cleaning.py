"""Clean a shard in two passes, between which duplicates are found across all shards.

The first pass judges each passage and signs the good ones. The second writes what is left.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from encoderlab import files
from encoderlab.corpora import duplicates, quality, storage
from encoderlab.corpora.audit import EXAMPLES_PER_STEP, KEPT, STEPS, Cleaning, CorpusAudit, Tally
from encoderlab.corpora.words import Words, batches

VERDICTS, SIGNATURES = "verdicts.bin", "signatures.bin"
CHARACTERS_SHOWN = 300
_STEPS = list(STEPS)  # A verdict is a place in this list.


def screen(passages: Iterable[str], cleaning: Cleaning, folder: Path) -> None:
    """Write each passage's verdict, and a signature for each that no rule removes."""
    quality.check_language(cleaning.language)
    with (
        files.replacing(folder / VERDICTS) as first,
        files.replacing(folder / SIGNATURES) as second,
        first.open("wb") as verdicts,
        second.open("wb") as signatures,
    ):
        for batch in batches(passages):
            faults = quality.faults(batch, found := Words(batch), cleaning)
            verdicts.write(bytes(_STEPS.index(fault or KEPT) for fault in faults))
            signatures.write(duplicates.signatures(found)[[not x for x in faults]].tobytes())


def final_verdicts(shard: int, screened: Sequence[Path], candidates: Path) -> Iterator[str]:
    """Return the step that removes each passage of a shard. `screened` has each shard's folder."""
    verdicts = np.fromfile(screened[shard] / VERDICTS, np.uint8)
    signed = np.flatnonzero(verdicts == _STEPS.index(KEPT))
    found = duplicates.twins(shard, [folder / SIGNATURES for folder in screened], candidates)
    for row, is_exact in sorted(set(found)):  # An exact twin comes last, and so it counts.
        verdicts[signed[row]] = _STEPS.index("duplicate" if is_exact else "near_duplicate")
    return (_STEPS[verdict] for verdict in verdicts)


def write_kept(
    judged: Iterable[tuple[str, str]], unread: Mapping[str, int], path: Path
) -> CorpusAudit:
    """Write the passages that are kept, and count all. `unread` counts the rows that gave none."""
    passages, characters = Counter(unread), Counter[str]()
    examples: dict[str, list[str]] = {step: [] for step in STEPS}

    def kept() -> Iterator[str]:
        for passage, step in judged:
            passages[step] += 1
            characters[step] += len(passage)
            if len(examples[step]) < EXAMPLES_PER_STEP:
                cut = len(passage) > CHARACTERS_SHOWN
                examples[step].append(passage[:CHARACTERS_SHOWN] + " …" * cut)
            if step == KEPT:
                yield passage

    storage.write_json_lines(kept(), path)
    return CorpusAudit(
        steps={
            step: Tally(passages=count, characters=characters[step], examples=examples[step])
            for step, count in passages.items()
        }
    )
