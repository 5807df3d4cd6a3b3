"""A task's prepared data under results/data, with an account of every row."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from encoderlab import files
from encoderlab.catalogue.entries import SplitName
from encoderlab.data.rows import Dropped, FileRead
from encoderlab.files import Record
from encoderlab.plan.data_jobs import Audit
from encoderlab.progress import say
from encoderlab.text.spans import Example
from encoderlab.text.tags import TagSet
from encoderlab.text.units import smallest_units_of


class SplitSummary(Record):
    examples: int
    labels: dict[str, int]
    characters: dict[str, float]
    without_spans: int
    repeated_texts: int
    conflicting_texts: int  # texts that repeat with other spans


class Report(Record):
    rows_read: int
    rows_kept: int
    dropped: dict[str, int]
    files: list[FileRead]
    splits: dict[SplitName, SplitSummary]
    overlap: dict[str, int]  # distinct texts that two splits share
    labels_missing_from_train: list[str]


def audit(job: Audit) -> None:
    read = [file for path in job.files for file in FileRead.read_all(path)]
    dropped = [row for path in job.dropped for row in Dropped.read_all(path)]
    splits = {name: Example.read_all(path) for name, path in job.splits.items()}
    summaries = {name: _summary(examples) for name, examples in splits.items()}
    texts = {name: {example.text for example in examples} for name, examples in splits.items()}
    labels = sorted({label for summary in summaries.values() for label in summary.labels})
    report = Report(
        rows_read=sum(file.rows for file in read),
        rows_kept=sum(map(len, splits.values())),
        dropped=dict(sorted(Counter(row.reason for row in dropped).items())),
        files=read,
        splits=summaries,
        overlap={f"{a}-{b}": len(texts[a] & texts[b]) for a, b in combinations(texts, 2)},
        labels_missing_from_train=[x for x in labels if x not in summaries["train"].labels],
    )
    if report.rows_read != report.rows_kept + len(dropped):
        raise RuntimeError(f"rows went missing: {report}")
    for name, examples in splits.items():
        files.copy(job.splits[name], job.folder / f"{name}.jsonl")
        files.write_lines(job.folder / f"{name}.bio", _bio(examples, TagSet(labels), job.language))
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    report.write(job.output)
    for line in _findings(report):
        say(f"{job.name}: {line}")


def _summary(examples: list[Example]) -> SplitSummary:
    frame = pd.DataFrame(
        {"text": [e.text for e in examples], "spans": [tuple(e.spans) for e in examples]}
    )
    lengths = frame["text"].str.len()
    labels = Counter(span.label for example in examples for span in example.spans)
    return SplitSummary(
        examples=len(examples),
        labels=dict(sorted(labels.items())),
        characters={
            "mean": round(lengths.mean(), 1),
            "median": lengths.median(),
            "p95": round(float(lengths.quantile(0.95)), 1),
            "max": lengths.max(),
        },
        without_spans=sum(not example.spans for example in examples),
        repeated_texts=frame["text"].duplicated().sum(),
        conflicting_texts=(frame.groupby("text")["spans"].nunique() > 1).sum(),
    )


def _bio(examples: list[Example], tags: TagSet, language: str) -> Iterator[str]:
    for example in examples:
        units = smallest_units_of(language)(example.text)
        for unit, tag in zip(units, tags.encode(units, example.spans), strict=True):
            yield f"{unit.text}\t{tags.names[tag]}"
        yield ""


def _findings(report: Report) -> Iterator[str]:
    reasons = "".join(f", {count:,} dropped as {why}" for why, count in report.dropped.items())
    yield f"{report.rows_read:,} rows read, {report.rows_kept:,} kept{reasons}."
    for pair, count in report.overlap.items():
        if count:
            yield f"{count:,} texts are in both {pair.replace('-', ' and ')}."
    for name, summary in report.splits.items():
        if summary.conflicting_texts:
            yield (
                f"{summary.conflicting_texts:,} texts repeat in {name} with other spans. "
                "If a review has a row for each target, set 'merge: true'."
            )
    for label in report.labels_missing_from_train:
        yield f"the label '{label}' is not in train, so all its spans count as missed."
