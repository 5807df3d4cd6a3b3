"""The job that checks a task before training. It refuses unusable gold and notes weaknesses."""

from collections import Counter
from collections.abc import Iterator

from encoderlab.config.schema import SplitName
from encoderlab.data import conflicts, gold_checks, near_duplicates
from encoderlab.data.findings import FEWEST, MANY, Finding, agreeing, is_notable
from encoderlab.data.rows import Dropped, FileRead
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.audit_jobs import Check
from encoderlab.text.examples import Example

Splits = dict[SplitName, list[Example]]
_HARMLESS = ("merged", "duplicate")  # another row carries what these said


def check(job: Check) -> None:
    splits = {name: Example.read_all(path) for name, path in job.splits.items()}
    if problems := list(gold_checks.problems(job, splits)):
        raise InputError("\n".join(problems))
    found = [
        *(Finding(task=job.name, text=text) for text in [*_shared(splits), *_dropped(job)]),
        *_missing_classes(job, splits),
        *(Finding(task=job.name, text=t) for t in [*_disagreeing(job, splits), *_small(splits)]),
    ]
    Finding.write_all(job.output, found)


def _shared(splits: Splits) -> Iterator[str]:
    texts = {name: [e.whole_text for e in examples] for name, examples in splits.items()}
    for shared in near_duplicates.between(texts):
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


def _dropped(job: Check) -> Iterator[str]:
    """Count each part by itself, or a large training file would hide a test file's losses."""
    for part in job.parts:
        total = sum(file.rows for file in FileRead.read_all(part.files))
        rows = (row for path in part.dropped for row in Dropped.read_all(path))
        reasons = Counter(row.reason for row in rows if row.reason not in _HARMLESS)
        if is_notable(lost := reasons.total(), total, MANY):
            use = f" for {' and '.join(part.splits)}" if len(job.parts) > 1 else ""
            why = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
            yield f"{lost:,} of {total:,} rows{use} {agreeing(lost, 'was', 'were')} dropped ({why})"


def _missing_classes(job: Check, splits: Splits) -> Iterator[Finding]:
    own = {name: gold_checks.classes(examples) for name, examples in splits.items()}
    known = sum(own.values(), Counter[str]())
    noun = "classes" if job.kind == "classification" else "labels"
    for name in splits:
        # A class that train lacks is named once, and not again for each other split.
        expected = known if name == "train" else own["train"]
        if missing := [label for label, _ in expected.most_common() if label not in own[name]]:
            verb = agreeing(len(missing), "is", "are")
            text = f"{len(missing):,} of {len(expected):,} {noun} {verb} missing from {name}"
            yield Finding(task=job.name, text=text, quoted=gold_checks.listed(missing))


def _disagreeing(job: Check, splits: Splits) -> Iterator[str]:
    """Count over all splits and in the last alone, which is the one that the table shows."""
    found = set(conflicts.among_examples(splits))
    for part in job.parts:
        dropped = [row for path in part.dropped for row in Dropped.read_all(path)]
        found.update(
            conflicts.among_merged_rows(part.rows, dropped, job.language, job.row_per_target)
        )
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
