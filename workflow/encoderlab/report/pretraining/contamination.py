"""Say how many scored texts a table's models were pretrained on, and score them without those."""

from collections.abc import Iterator, Sequence
from math import isfinite
from statistics import fmean

from encoderlab.config.schema import SplitName
from encoderlab.data.quality.findings import Finding
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.wording import agreeing, grouped, listed


def seen_rows(runs: Sequence[ScoredRun], split: SplitName, tokenizers: bool = True) -> set[int]:
    """Return the rows of a split whose texts any of these runs was pretrained on."""
    records = (own for run in runs for own in run.records.pretrained)
    counted = (own for own in records if tokenizers or own.section != "tokenizers")
    return {row for own in counted for row in (own.seen or {}).get(split, [])}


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
    said = grouped(((run.entry.task, *_seen(run)), run.entry.title) for run in runs)
    for (task, by_model, by_either), titles in said.items():
        names = list(dict.fromkeys(titles))
        was, has = agreeing(len(names), "was", "were"), agreeing(len(names), "has", "have")
        if by_model:
            more = f", or with the tokenizer on {by_either}" * (by_either != by_model)
            yield Finding(
                task=task, subject=listed(names), text=f"{was} pretrained on {by_model}{more}"
            )
        elif by_either:
            text = f"{has} a tokenizer that learned from {by_either}"
            yield Finding(task=task, subject=listed(names), text=text)
    for run in runs:
        if any(own.seen is None for own in run.records.pretrained):
            text = "could not be checked for test texts in the corpora"
            yield Finding(task=run.entry.task, subject=run.entry.title, text=text, summary=text)


def _seen(run: ScoredRun) -> tuple[str, str]:
    return _counts(run, tokenizers=False), _counts(run, tokenizers=True)


def _counts(run: ScoredRun, tokenizers: bool) -> str:
    """Count the texts of the scored split, and then those of dev, which has chosen the model."""
    splits: list[SplitName] = [run.split] if run.folds or run.split == "dev" else [run.split, "dev"]
    counts = [
        f"{len(seen):,} of {len(run.gold[split]):,} {split} texts"
        for split in splits
        if (seen := seen_rows([run], split, tokenizers))
    ]
    return " and ".join(counts)
