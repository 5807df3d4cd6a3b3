"""The audit describes a task's prepared data, and accounts for every row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

import pandas as pd

from encoderlab.config.schema import SplitName
from encoderlab.data.cells.parsing import USUAL_SEPARATORS
from encoderlab.data.quality import conflicts, lost_answers
from encoderlab.data.rows import Dropped, FileRead, Ledger, Row, Splits
from encoderlab.data.splits import near_duplicates
from encoderlab.data.splits.near_duplicates import NearDuplicate
from encoderlab.files import Record
from encoderlab.text.examples import IF_PRESENT, Example
from encoderlab.text.segmenters import looks_segmented
from encoderlab.text.wording import agreeing

SHOWN = 10  # cases of each kind
_MERGE = "If a review has a row for each target, set 'merge: true'."


class SplitSummary(Record):
    examples: int
    labels: dict[str, int]
    characters: dict[str, float]
    scores: Annotated[dict[str, float] | None, IF_PRESENT] = None  # of a regression
    without_labels: int
    repeated_texts: int
    conflicting_texts: int  # texts that repeat with another answer


class Leak(Record):
    """A leak is a text of one split with its exact or near duplicate in an earlier split."""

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
    conflicting_rows: int = 0  # that give an aspect two polarities, and keep the first
    labels_missing_from_train: list[str]
    absent_targets: int  # that a kept row names beside others, and its text does not mention
    findings: list[str] = []


def audit(
    splits: Splits,
    ledgers: Sequence[Ledger],
    language: str,
    row_per_target: bool = False,
    borrowed: Sequence[SplitName] = (),
) -> AuditReport:
    """Account for every row, and describe the splits with their leaks and conflicting answers.

    The rows of `borrowed` splits are another task's to account for.
    """
    read = [file for ledger in ledgers for file in FileRead.read_all(ledger.files)]
    dropped = [row for ledger in ledgers for row in ledger.dropped_rows()]
    splits = {name: examples for name, examples in splits.items() if examples}
    train = splits.get("train", [])
    summaries = {name: _summary(name, examples) for name, examples in splits.items()}
    texts = {name: [e.whole_text for e in examples] for name, examples in splits.items()}
    shared = {f"{s.earlier}-{s.later}": s for s in near_duplicates.between_splits(texts)}
    exact = [(pair, NearDuplicate(t, t, 1)) for pair, s in shared.items() for t in s.equal[:SHOWN]]
    near = [(pair, duplicate) for pair, s in shared.items() for duplicate in s.near[:SHOWN]]
    merged = conflicts.among_merged_rows(ledgers, language, row_per_target)
    disputed = list((conflicts.among_examples(splits) | merged).values())
    labels = sorted({label for summary in summaries.values() for label in summary.labels})
    report = AuditReport(
        rows_read=sum(file.rows for file in read),
        rows_kept=sum(len(examples) for name, examples in splits.items() if name not in borrowed),
        dropped=dict(sorted(Counter(row.reason for row in dropped).items())),
        files=read,
        splits=summaries,
        overlap={pair: len(overlap.equal) for pair, overlap in shared.items()},
        near_overlap={pair: len(overlap.near) for pair, overlap in shared.items()},
        leaks=[Leak(splits=pair, **duplicate._asdict()) for pair, duplicate in exact + near],
        conflicting_texts=len(disputed),
        conflicts=[dict(islice(answers.items(), SHOWN)) for answers in disputed[:SHOWN]],
        conflicting_rows=sum(file.conflicting_rows for file in read),
        absent_targets=sum(sum(lost_answers.absent_targets(x, language)) for x in ledgers),
        labels_missing_from_train=[
            x for x in labels if train and x not in summaries["train"].labels
        ],
    )
    if report.rows_read != report.rows_kept + len(dropped):
        raise RuntimeError(f"rows went missing: {report}")
    has_spans = any(example.spans is not None for example in train[:1])
    rows = (row for ledger in ledgers for row in Row.read_all(ledger.rows))
    may_merge = has_spans and not row_per_target and any(row.targets for row in rows)
    findings = _findings(report, f" {_MERGE}" if may_merge else "", len(merged))
    hints = _hints(language, train, dropped)
    return report.model_copy(update={"findings": [*findings, *hints]})


def _summary(name: SplitName, examples: list[Example]) -> SplitSummary:
    texts = pd.Series([example.whole_text for example in examples])
    lengths = texts.str.len()
    labels = Counter(label for example in examples for label in example.label_names)
    scores = pd.Series([example.score for example in examples], dtype=float).dropna()
    return SplitSummary(
        examples=len(examples),
        scores={str(k): v for k, v in scores.describe().fillna(0).items()} if len(scores) else None,
        labels=dict(sorted(labels.items())),
        characters={
            "mean": round(lengths.mean(), 1),
            "median": lengths.median(),
            "p95": round(float(lengths.quantile(0.95)), 1),
            "max": lengths.max(),
        },
        without_labels=sum(not example.label_names for example in examples),
        repeated_texts=texts.duplicated().sum(),
        conflicting_texts=len(conflicts.among_examples({name: examples})),
    )


def _findings(report: AuditReport, advice: str, merged_conflicts: int) -> Iterator[str]:
    reasons = "".join(f", {count:,} dropped as {why}" for why, count in report.dropped.items())
    yield f"{report.rows_read:,} rows read, {report.rows_kept:,} kept{reasons}."
    for pair, count in report.overlap.items():
        if count:
            yield f"{count:,} texts are in both {pair.replace('-', ' and ')}."
    for pair, count in report.near_overlap.items():
        if count:
            earlier, later = pair.split("-")
            yield f"{count:,} texts of {later} have a near duplicate in {earlier}."
    yield from dict.fromkeys(f"{x}." for file in report.files for x in file.notes)
    if count := report.conflicting_rows:
        subject = agreeing(count, "row gives", "rows give")
        yield f"{count:,} {subject} an aspect several polarities, of which the first is kept."
    if report.absent_targets:
        yield f"{report.absent_targets:,} targets of kept rows are not in their text."
    for name, summary in report.splits.items():
        if summary.conflicting_texts:
            repeats = f"{summary.conflicting_texts:,} texts repeat in {name} with another answer."
            yield repeats + advice
        if not summary.labels:
            yield f"no example of {name} has an answer."
    if merged_conflicts:
        found = f"{merged_conflicts:,} texts have conflicting answers in rows that were merged."
        yield found + advice
    for label in report.labels_missing_from_train:
        yield f"the label '{label}' is not in train, so it always counts as missed."


def _hints(language: str, train: list[Example], dropped: list[Dropped]) -> Iterator[str]:
    """Yield hints at conventions of the data that the task does not declare."""
    lost = ("".join(row.targets) for row in dropped if row.reason == "target_not_in_text")
    separators = Counter(sign for cell in lost for sign in USUAL_SEPARATORS if sign in cell)
    for sign, count in separators.most_common(1):
        yield f"{count:,} dropped rows have '{sign}' in their target. Should it be the 'separator'?"
    if language == "vi" and looks_segmented([example.text for example in train]):
        yield "many texts have words such as Hà_Nội. If they are segmented, set 'segmented: true'."
