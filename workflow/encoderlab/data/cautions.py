"""What weakens a task's numbers: leaks, dropped rows, missing classes, conflicts, small splits."""

from collections import Counter
from collections.abc import Iterator, Sequence

from encoderlab.config.schema import SplitName
from encoderlab.data import conflicts, gold_checks, near_duplicates
from encoderlab.data.findings import FEWEST, MANY, Finding, is_notable
from encoderlab.data.rows import FileRead, Ledger
from encoderlab.text.examples import Example
from encoderlab.text.wording import agreeing

Splits = dict[SplitName, list[Example]]
_HARMLESS = ("merged", "duplicate")  # another row carries what these said


def cautions(
    task: str, splits: Splits, ledgers: Sequence[Ledger], language: str, row_per_target: bool
) -> Iterator[Finding]:
    yield from (Finding(task=task, text=text) for text in [*_shared(splits), *_dropped(ledgers)])
    yield from _missing_classes(task, splits)
    merged = conflicts.among_merged_rows(ledgers, language, row_per_target)
    texts = [*_disagreeing(splits, {*merged, *conflicts.among_examples(splits)}), *_small(splits)]
    yield from (Finding(task=task, text=text) for text in texts)


def _shared(splits: Splits) -> Iterator[str]:
    texts = {name: [e.whole_text for e in examples] for name, examples in splits.items()}
    for shared in near_duplicates.between_splits(texts):
        earlier, later = shared.earlier, shared.later
        counts, total = Counter(texts[later]), len(texts[later])
        equal = sum(counts[text] for text in shared.equal)
        near = sum(counts[twin.text] for twin in shared.near)
        if not is_notable(equal + near, total):
            continue
        twins = f"{agreeing(near, 'has', 'have')} a near duplicate"
        if equal:
            verb, more = agreeing(equal, "is", "are"), f", and {near:,} more {twins} there"
            text = f"{equal:,} of {total:,} {later} texts {verb} also in {earlier}"
            yield text + more if near else text
        else:
            yield f"{near:,} of {total:,} {later} texts {twins} in {earlier}"


def _dropped(ledgers: Sequence[Ledger]) -> Iterator[str]:
    """Count each part by itself, or a large training file would hide a test file's losses."""
    for part in ledgers:
        total = sum(file.rows for file in FileRead.read_all(part.files))
        reasons = Counter(row.reason for row in part.dropped_rows() if row.reason not in _HARMLESS)
        if is_notable(lost := reasons.total(), total, MANY):
            use = f" for {' and '.join(part.splits)}" if len(ledgers) > 1 else ""
            why = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
            yield f"{lost:,} of {total:,} rows{use} {agreeing(lost, 'was', 'were')} dropped ({why})"


def _missing_classes(task: str, splits: Splits) -> Iterator[Finding]:
    own = {name: gold_checks.classes(examples) for name, examples in splits.items()}
    known = sum(own.values(), Counter[str]())
    noun = "classes" if splits["train"][0].label else "labels"
    for name in splits:
        # A class that train lacks is named once, and not again for each other split.
        expected = known if name == "train" else own["train"]
        if missing := [label for label, _ in expected.most_common() if label not in own[name]]:
            verb = agreeing(len(missing), "is", "are")
            text = f"{len(missing):,} of {len(expected):,} {noun} {verb} missing from {name}"
            yield Finding(task=task, text=text, quoted=gold_checks.listed(missing))


def _disagreeing(splits: Splits, found: set[conflicts.Text]) -> Iterator[str]:
    """Count over all splits and in the last alone, which is the one that the table shows."""
    texts = {name: set(map(conflicts.text_of, examples)) for name, examples in splits.items()}
    shown, every = list(texts)[-1], set[conflicts.Text]().union(*texts.values())
    for noun, among in {"texts": every, f"{shown} texts": texts[shown]}.items():
        if is_notable(count := len(found & among), len(among)):
            verb = agreeing(count, "has", "have")
            yield f"{count:,} of {len(among):,} {noun} {verb} conflicting answers in different rows"
            return


def _small(splits: Splits) -> Iterator[str]:
    for name, examples in splits.items():
        count = len({example.whole_text for example in examples if example.labels})
        if count < FEWEST.get(name, 0):
            noun = agreeing(count, "text", "texts")
            yield f"The {name} split has only {count} labelled {noun}, too few to decide"
