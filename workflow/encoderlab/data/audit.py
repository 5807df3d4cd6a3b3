"""A task's prepared data under results/data, with an account of every row."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from encoderlab import files
from encoderlab.config.schema import Kind, SplitName
from encoderlab.data import conflicts, near_duplicates
from encoderlab.data.parsing import USUAL_SEPARATORS
from encoderlab.data.rows import Dropped, FileRead, Row
from encoderlab.files import Record
from encoderlab.pipeline.stages.data_jobs import Audit
from encoderlab.progress import say
from encoderlab.text.examples import Example
from encoderlab.text.mentions import of_targets
from encoderlab.text.segmented import looks_segmented
from encoderlab.text.tags import TagSet
from encoderlab.text.units import smallest_units_of

SHOWN = 10  # cases of each kind


class SplitSummary(Record):
    examples: int
    labels: dict[str, int]
    characters: dict[str, float]
    without_labels: int
    repeated_texts: int
    conflicting_texts: int  # texts that repeat with another answer


class Leak(Record):
    """A text of one split, and its equal or near duplicate in an earlier one."""

    splits: str
    text: str
    earlier: str
    similarity: float


class AuditReport(Record):
    rows_read: int
    rows_kept: int
    dropped: dict[str, int]
    files: list[FileRead]
    splits: dict[SplitName, SplitSummary]
    overlap: dict[str, int]  # distinct texts that two splits share
    near_overlap: dict[str, int]  # other texts of the later split that the earlier nearly has
    leaks: list[Leak]  # the first of both
    conflicting_texts: int  # within a split, across splits, or in rows that were merged
    conflicts: list[dict[str, Example]]  # the first of them, each answer by where it stands
    labels_missing_from_train: list[str]
    absent_targets: int  # that a kept row names beside others, and its text does not mention
    findings: list[str] = []


def audit(job: Audit) -> None:
    read = [file for path in job.files for file in FileRead.read_all(path)]
    dropped = [row for path in job.dropped for row in Dropped.read_all(path)]
    splits = {name: Example.read_all(path) for name, path in job.splits.items()}
    summaries = {name: _summary(name, examples) for name, examples in splits.items()}
    exact, near = _leaks(splits)
    merged = _merged_conflicts(job)
    disputed = list((conflicts.among_examples(splits) | merged).values())
    labels = sorted({label for summary in summaries.values() for label in summary.labels})
    report = AuditReport(
        rows_read=sum(file.rows for file in read),
        rows_kept=sum(map(len, splits.values())),
        dropped=dict(sorted(Counter(row.reason for row in dropped).items())),
        files=read,
        splits=summaries,
        overlap={pair: len(leaks) for pair, leaks in exact.items()},
        near_overlap={pair: len(leaks) for pair, leaks in near.items()},
        leaks=[leak for leaks in [*exact.values(), *near.values()] for leak in leaks[:SHOWN]],
        conflicting_texts=len(disputed),
        conflicts=[dict(islice(answers.items(), SHOWN)) for answers in disputed[:SHOWN]],
        absent_targets=_absent_targets(job, dropped),
        labels_missing_from_train=[x for x in labels if x not in summaries["train"].labels],
    )
    if report.rows_read != report.rows_kept + len(dropped):
        raise RuntimeError(f"rows went missing: {report}")
    for name, examples in splits.items():
        files.copy(job.splits[name], job.folder / f"{name}.jsonl")
        if job.kind == "spans":
            bio = _bio(examples, TagSet(labels), job.language)
            files.write_lines(job.folder / f"{name}.bio", bio)
        else:
            (job.folder / f"{name}.bio").unlink(missing_ok=True)
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    findings = [*_findings(report, job.kind, len(merged)), *_hints(job, splits["train"], dropped)]
    report.model_copy(update={"findings": findings}).write(job.output)
    for line in findings:
        say(f"{job.name}: {line}")


def _leaks(
    splits: dict[SplitName, list[Example]],
) -> tuple[dict[str, list[Leak]], dict[str, list[Leak]]]:
    """The exact ones and the near ones, for each pair of splits."""
    texts = {name: [e.whole_text for e in examples] for name, examples in splits.items()}
    exact, near = {}, {}
    for shared in near_duplicates.between(texts):
        pair = f"{shared.earlier}-{shared.later}"
        exact[pair] = [Leak(splits=pair, text=t, earlier=t, similarity=1) for t in shared.equal]
        near[pair] = [Leak(splits=pair, **twin._asdict()) for twin in shared.near]
    return exact, near


def _merged_conflicts(job: Audit) -> dict[conflicts.Text, conflicts.Answers]:
    """Each part has two ledgers of dropped rows, and the second is that of labelling."""
    found: dict[conflicts.Text, conflicts.Answers] = {}
    for rows, ledger in zip(job.rows, job.dropped[1::2], strict=True):
        dropped = Dropped.read_all(ledger)
        found |= conflicts.among_merged_rows(rows, dropped, job.language, job.row_per_target)
    return found


def _absent_targets(job: Audit, dropped: list[Dropped]) -> int:
    lost = {(row.file, row.line) for row in dropped if row.reason != "merged"}
    return sum(
        not of_targets([target], row.text, job.language)
        for path in job.rows
        for row in Row.read_all(path)
        if len(row.targets) > 1 and (row.file, row.line) not in lost
        for target in row.targets
    )


def _summary(name: SplitName, examples: list[Example]) -> SplitSummary:
    texts = pd.Series([example.whole_text for example in examples])
    lengths = texts.str.len()
    labels = Counter(label for example in examples for label in example.labels)
    return SplitSummary(
        examples=len(examples),
        labels=dict(sorted(labels.items())),
        characters={
            "mean": round(lengths.mean(), 1),
            "median": lengths.median(),
            "p95": round(float(lengths.quantile(0.95)), 1),
            "max": lengths.max(),
        },
        without_labels=sum(not example.labels for example in examples),
        repeated_texts=texts.duplicated().sum(),
        conflicting_texts=len(conflicts.among_examples({name: examples})),
    )


def _bio(examples: list[Example], tags: TagSet, language: str) -> Iterator[str]:
    for example in examples:
        units = smallest_units_of(language)(example.text)
        for unit, tag in zip(units, tags.encode(units, example.spans or []), strict=True):
            yield f"{unit.text}\t{tags.names[tag]}"
        yield ""


def _findings(report: AuditReport, kind: Kind, merged_conflicts: int) -> Iterator[str]:
    reasons = "".join(f", {count:,} dropped as {why}" for why, count in report.dropped.items())
    yield f"{report.rows_read:,} rows read, {report.rows_kept:,} kept{reasons}."
    for pair, count in report.overlap.items():
        if count:
            yield f"{count:,} texts are in both {pair.replace('-', ' and ')}."
    for pair, count in report.near_overlap.items():
        if count:
            earlier, later = pair.split("-")
            yield f"{count:,} texts of {later} have a near duplicate in {earlier}."
    if report.absent_targets:
        yield f"{report.absent_targets:,} targets of kept rows are not in their text."
    for name, summary in report.splits.items():
        if summary.conflicting_texts:
            yield (
                f"{summary.conflicting_texts:,} texts repeat in {name} with another answer."
                + (" If a review has a row for each target, set 'merge: true'." * (kind == "spans"))
            )
        if not summary.labels:
            yield f"no example of {name} has an answer."
    if merged_conflicts:
        yield (
            f"{merged_conflicts:,} texts have conflicting answers in rows that were merged. "
            "If a review has a row for each target, set 'merge: true'."
        )
    for label in report.labels_missing_from_train:
        yield f"the label '{label}' is not in train, so it always counts as missed."


def _hints(job: Audit, train: list[Example], dropped: list[Dropped]) -> Iterator[str]:
    """Signs of a habit that the task does not declare."""
    lost = ("".join(row.targets) for row in dropped if row.reason == "target_not_in_text")
    marks = Counter(mark for cell in lost for mark in USUAL_SEPARATORS if mark in cell)
    for mark, count in marks.most_common(1):
        yield f"{count:,} dropped rows have '{mark}' in their target. Should it be the 'separator'?"
    if job.language == "vi" and looks_segmented([example.text for example in train]):
        yield "many texts have words such as Hà_Nội. If they are segmented, set 'segmented: true'."
