"""Say how many scored texts a table's models were pretrained on, and score them without those."""

from collections.abc import Iterator, Sequence
from math import isfinite
from statistics import fmean

from encoderlab.config.schema import SplitName
from encoderlab.data.quality.findings import Finding
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.wording import agreeing, grouped, listed


def seen_rows(runs: Sequence[ScoredRun], split: SplitName) -> set[int]:
    """Return the rows of a split whose texts any of these runs was pretrained on."""
    records = (own for run in runs for own in run.records.pretrained)
    return {row for own in records for row in (own.seen or {}).get(split, [])}


def clean_scores(run: ScoredRun, left_out: set[int]) -> dict[str, float]:
    """Return each metric's mean over the seeds without some rows, if the others define it."""
    rows = [row for row in range(len(run.gold[run.split])) if row not in left_out]
    if not (left_out and rows):
        return {}
    measures = run.measures(run.split, rows)
    values = {metric: fmean(one.value for one in own) for metric, own in measures.items()}
    return {metric: value for metric, value in values.items() if isfinite(value)}


def findings(runs: Sequence[ScoredRun]) -> Iterator[Finding]:
    """Yield a finding for the models of a task that have seen equally many of its texts."""
    said = grouped(((run.entry.task, _counts(run)), run.entry.title) for run in runs)
    for (task, counts), titles in said.items():
        if counts:
            names = list(dict.fromkeys(titles))
            text = f"{agreeing(len(names), 'was', 'were')} pretrained on {counts}"
            yield Finding(task=task, subject=listed(names), text=text)
    for run in runs:
        if any(own.seen is None for own in run.records.pretrained):
            text = "could not be checked for test texts in the corpora"
            yield Finding(task=run.entry.task, subject=run.entry.title, text=text, summary=text)


def _counts(run: ScoredRun) -> str:
    """Count the texts of the scored split, and then those of dev, which has chosen the model."""
    splits: list[SplitName] = [run.split] if run.folds or run.split == "dev" else [run.split, "dev"]
    counts = [
        f"{len(seen):,} of {len(run.gold[split]):,} {split} texts"
        for split in splits
        if (seen := seen_rows([run], split))
    ]
    return " and ".join(counts)
