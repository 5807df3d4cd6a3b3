"""A task's prepared data under results/data, with an account of every row."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from encoderlab import files
from encoderlab.catalogue.entries import Kind, SplitName
from encoderlab.data.rows import Dropped, FileRead
from encoderlab.files import Record
from encoderlab.plan.data_jobs import Audit
from encoderlab.progress import say
from encoderlab.text.examples import Answer, Example
from encoderlab.text.tags import TagSet
from encoderlab.text.units import smallest_units_of


class SplitSummary(Record):
    examples: int
    labels: dict[str, int]
    characters: dict[str, float]
    without_labels: int
    repeated_texts: int
    conflicting_texts: int  # texts that repeat with another answer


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
    texts = {name: set(map(_whole_text, examples)) for name, examples in splits.items()}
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
        if job.kind == "spans":
            bio = _bio(examples, TagSet(labels), job.language)
            files.write_lines(job.folder / f"{name}.bio", bio)
        else:
            (job.folder / f"{name}.bio").unlink(missing_ok=True)
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    report.write(job.output)
    for line in _findings(report, job.kind):
        say(f"{job.name}: {line}")


def _whole_text(example: Example) -> str:
    return f"{example.text} {example.text_pair}" if example.text_pair else example.text


def _summary(examples: list[Example]) -> SplitSummary:
    frame = pd.DataFrame(
        {
            "text": [_whole_text(example) for example in examples],
            "answer": [e.model_dump_json(include=set(Answer.model_fields)) for e in examples],
        }
    )
    lengths = frame["text"].str.len()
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
        repeated_texts=frame["text"].duplicated().sum(),
        conflicting_texts=(frame.groupby("text")["answer"].nunique() > 1).sum(),
    )


def _bio(examples: list[Example], tags: TagSet, language: str) -> Iterator[str]:
    for example in examples:
        units = smallest_units_of(language)(example.text)
        for unit, tag in zip(units, tags.encode(units, example.spans or []), strict=True):
            yield f"{unit.text}\t{tags.names[tag]}"
        yield ""


def _findings(report: Report, kind: Kind) -> Iterator[str]:
    reasons = "".join(f", {count:,} dropped as {why}" for why, count in report.dropped.items())
    yield f"{report.rows_read:,} rows read, {report.rows_kept:,} kept{reasons}."
    for pair, count in report.overlap.items():
        if count:
            yield f"{count:,} texts are in both {pair.replace('-', ' and ')}."
    for name, summary in report.splits.items():
        if summary.conflicting_texts:
            yield (
                f"{summary.conflicting_texts:,} texts repeat in {name} with another answer."
                + (" If a review has a row for each target, set 'merge: true'." * (kind == "spans"))
            )
    for label in report.labels_missing_from_train:
        yield f"the label '{label}' is not in train, so it always counts as missed."
