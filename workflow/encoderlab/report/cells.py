"""A table's CSV has one row for each task, model, length and metric, averaged over seeds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import fmean

import pandas as pd

from encoderlab.config.recipes import described
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import RunEntry, TableSpec
from encoderlab.runs.table_index import FAILURE
from encoderlab.scoring import bootstrap, paired_test

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROUNDED = ["value", "dev_value", "std", "ci_low", "ci_high", "p_value"]


@dataclass
class Score:
    """These are the CSV's columns, in order. A run that failed has a reason and no figures."""

    task: str
    model: str
    seq_len: int
    metric: str
    value: float | None = None
    dev_value: float | None = None
    std: float | None = None
    n_seeds: int = 0
    learning_rate: float | None = None
    settings: str | None = None  # that dev chose beside the learning rate
    published: float | None = None
    quoted: bool | None = None
    run: str | None = None
    split: str = "test"
    truncated: int | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    minutes: float | None = None
    failure: str | None = None


def table_scores(spec: TableSpec, runs: list[ScoredRun]) -> list[Score]:
    """Return the CSV's rows. Each model is tested against the best at its task and length."""
    scores: list[Score] = []
    rivals = defaultdict(list)
    for entry in spec.runs:
        of_task = [run for run in runs if run.entry.task == entry.task]
        if entry.failure:
            kind, split = spec.kind_of(entry.task), spec.table.split
            metrics = of_task[0].measures(split) if of_task else kind.ordered_measures([], [])
            scores += [_blank(spec, entry, metric) for metric in metrics]
            continue
        for score, estimate in _scores(spec, next(run for run in of_task if run.entry is entry)):
            scores.append(score)
            rivals[score.task, score.seq_len, score.metric].append((score, estimate))
    for (task, _, metric), pairs in rivals.items():
        own, estimates = zip(*pairs, strict=True)
        p_values = paired_test.p_values(estimates, metric in spec.kind_of(task).lower_is_better)
        for score, p_value in zip(own, p_values, strict=True):
            score.p_value = p_value
    return scores


def _blank(spec: TableSpec, entry: RunEntry, metric: str) -> Score:
    score = Score(entry.task, entry.model, entry.seq_len, metric)
    score.split, score.failure = spec.table.split, entry.failure
    if figure := entry.published.get(metric):
        score.published, score.quoted = figure.value, figure.quoted
    return score


def _estimates(run: ScoredRun) -> dict[str, bootstrap.Estimate]:
    measures = run.measures(run.split)
    return dict(zip(measures, bootstrap.estimates(list(measures.values())), strict=True))


def _scores(spec: TableSpec, run: ScoredRun) -> Iterator[tuple[Score, bootstrap.Estimate]]:
    dev = {} if run.selection.elsewhere else run.measures("dev")
    for metric, estimate in _estimates(run).items():
        score = _blank(spec, run.entry, metric)
        score.value, score.n_seeds = estimate.value, len(run.seeds)
        score.dev_value = fmean(measure.value for measure in dev[metric]) if metric in dev else None
        score.std = estimate.values.std(ddof=1) if score.n_seeds > 1 else None
        score.ci_low, score.ci_high = map(float, estimate.interval())
        score.run, score.learning_rate = run.folder.as_posix(), run.selection.learning_rate
        score.settings = described(run.selection.settings) or None
        score.truncated = run.test.truncated if run.test else None
        if spec.table.cost and not run.selection.elsewhere:
            score.minutes = round(fmean(trial.seconds for trial in run.trainings) / 60, 3)
        yield score, estimate


def as_csv(spec: TableSpec, scores: list[Score]) -> str:
    """Return the CSV. A name that a spreadsheet would run as a formula gets an apostrophe."""
    if spec.table.layout == "sizes":
        frame = pd.DataFrame({"task": task.name} | task.sizes() for task in spec.tasks)
    else:
        frame = pd.DataFrame(map(asdict, scores)).astype({"truncated": "Int64"})
        unused = [column for column in ("minutes", FAILURE) if frame[column].isna().all()]
        unused += ["settings"] if frame["settings"].isna().all() else []
        frame = frame.drop(columns=unused).round(dict.fromkeys(_ROUNDED, 4))
    for column in frame.columns.intersection(["task", "model", FAILURE]):
        names = frame[column]
        frame[column] = names.mask(names.str.startswith(_FORMULA_STARTS, na=False), "'" + names)
    return frame.to_csv(index=False, lineterminator="\n").removesuffix("\n")
