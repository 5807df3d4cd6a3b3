"""A table's CSV has one row for each task, model, length and metric, averaged over seeds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from statistics import fmean, harmonic_mean
from typing import NamedTuple

import numpy as np
import pandas as pd

from encoderlab.config.recipes import described
from encoderlab.report import descriptive
from encoderlab.report.pretraining.contamination import clean_scores, seen_rows
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import RunEntry, TableSpec
from encoderlab.runs.table_index import FAILURE
from encoderlab.scoring import average, bootstrap, paired_test
from encoderlab.text.wording import as_spreadsheet_text, decimals_for

AVERAGE = "average"  # the metric of the rows that have no task
_ROUNDED = [
    "value",
    "clean_value",
    "dev_value",
    "std",
    "difference",
    "ci_low",
    "ci_high",
    "p_value",
]
_WHOLE_NUMBERS = ["seq_len", "truncated", "parameters", "contaminated"]


@dataclass
class Score:
    """These are the CSV's columns, in order. A run that failed has a reason and no figures."""

    task: str
    model: str
    seq_len: int | None  # an average has none if each of its tasks has its own
    metric: str
    value: float | None = None
    dev_value: float | None = None
    std: float | None = None
    n_seeds: int = 0
    learning_rate: float | None = None
    settings: str | None = None  # that dev chose beside the learning rate
    published: float | None = None
    quoted: bool | None = None
    difference: float | None = None  # from the published figure
    source: str | None = None  # of that figure
    run: str | None = None
    split: str = "test"
    truncated: int | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    minutes: float | None = None
    parameters: int | None = None
    texts_per_second: float | None = None
    contaminated: int | None = None  # rows whose texts this model was pretrained on
    clean_value: float | None = None  # without the rows that any model of the task has seen
    failure: str | None = None
    in_own_unit: bool = False  # and not in percent; this one is no column

    @property
    def is_average(self) -> bool:
        return not self.task

    @property
    def without_seen_rows(self) -> "Score":
        """Return the bare score on the rows that no model was pretrained on."""
        value = self.value if self.contaminated is None else self.clean_value
        return replace(self, value=value, std=None, p_value=None)

    @property
    def is_worse(self) -> bool:
        """Tell whether the paired test puts it below the best."""
        return self.p_value is not None and self.p_value < bootstrap.LEVEL


class Costs(NamedTuple):
    minutes: float | None = None
    parameters: int | None = None
    texts_per_second: float | None = None


class _Result(NamedTuple):
    run: ScoredRun
    score: Score
    estimate: bootstrap.Estimate


def table_scores(spec: TableSpec, runs: list[ScoredRun]) -> list[Score]:
    """Return the CSV's rows. Each model is tested against the best at its task and length."""
    scores: list[Score] = []
    rivals: defaultdict[tuple[str, int, str], list[_Result]] = defaultdict(list)
    for entry in spec.runs:
        of_task = [run for run in runs if run.entry.task == entry.task]
        if entry.failure:
            kind, split = spec.kind_of(entry.task), spec.table.split
            metrics = of_task[0].measures(split) if of_task else kind.ordered_measures([], [])
            scores += [_blank(spec, entry, metric) for metric in metrics]
            continue
        run = next(run for run in of_task if run.entry is entry)
        for result in _results(spec, run, seen_rows(of_task, spec.table.split)):
            scores.append(result.score)
            rivals[entry.task, entry.seq_len, result.score.metric].append(result)
    for (task, _, metric), results in rivals.items():
        lower_is_better = metric in spec.kind_of(task).lower_is_better
        p_values = paired_test.p_values([one.estimate for one in results], lower_is_better)
        for result, p_value in zip(results, p_values, strict=True):
            result.score.p_value = p_value
    for seq_len in spec.lengths(spec.tasks) if spec.averaged else []:
        keys = [(t.name, t.length(seq_len), spec.kind_of(t.name).metric) for t in spec.tasks]
        scores += _averages(spec, seq_len, [result for key in keys for result in rivals[key]])
    return scores


def overall_costs(spec: TableSpec, scores: list[Score]) -> Costs:
    """Combine a model's scores, one for each task. A further test set has no model of its own."""
    if len(scores) < len(spec.tasks) or any(score.failure for score in scores):
        return Costs()
    trained = {task.trained_on or task.name for task in spec.tasks}
    own = [score for score in scores if score.task in trained] or scores
    minutes = [score.minutes for score in own if score.minutes is not None]
    speeds = [score.texts_per_second for score in own if score.texts_per_second]
    return Costs(
        minutes=round(sum(minutes), 3) if minutes else None,
        parameters=max((score.parameters for score in own if score.parameters), default=None),
        texts_per_second=float(f"{harmonic_mean(speeds):.4g}") if len(speeds) == len(own) else None,
    )


def _blank(spec: TableSpec, entry: RunEntry, metric: str) -> Score:
    score = Score(entry.task, entry.model, entry.seq_len, metric)
    score.split, score.failure = spec.table.split, entry.failure
    score.in_own_unit = metric in spec.kind_of(entry.task).own_units
    if figure := entry.published.get(metric):
        score.published, score.quoted, score.source = figure.value, figure.quoted, figure.source
    return score


def _results(spec: TableSpec, run: ScoredRun, seen_by_any: set[int]) -> Iterator[_Result]:
    dev = run.measures("dev") if run.has_answers("dev") else {}
    clean, seen = clean_scores(run, seen_by_any), len(seen_rows([run], run.split))
    for metric, estimate in run.estimates.items():
        score = _blank(spec, run.entry, metric)
        score.value, score.n_seeds = estimate.value, len(run.seeds)
        score.difference = None if score.published is None else estimate.value - score.published
        score.dev_value = fmean(measure.value for measure in dev[metric]) if metric in dev else None
        score.std = estimate.values.std(ddof=1) if score.n_seeds > 1 else None
        score.ci_low, score.ci_high = map(float, estimate.interval())
        score.run, score.learning_rate = run.folder.as_posix(), run.selection.learning_rate
        score.settings = described(run.selection.settings) or None
        if seen_by_any:
            score.contaminated, score.clean_value = seen, clean.get(metric)
        score.truncated = run.test.truncated if run.test else None
        if spec.table.cost and not run.selection.elsewhere:
            score.minutes = round(fmean(trial.seconds for trial in run.trainings) / 60, 3)
        if "parameters" in spec.table.shown:
            score.parameters = run.parameters
        score.texts_per_second = run.speed.texts_per_second if run.speed else None
        yield _Result(run, score, estimate)


def _averages(spec: TableSpec, seq_len: int, leading: list[_Result]) -> list[Score]:
    """Return each model's average in one grid. A model that lacks one of its tasks has none."""
    length = None if all(task.seq_len for task in spec.tasks) else seq_len
    averaged, scores, rivals = {task.name for task in spec.averaged}, [], []
    for model in spec.titles:
        scores.append(score := Score("", model, length, AVERAGE, split=spec.table.split))
        own = [result for result in leading if result.score.model == model]
        costs = overall_costs(spec, [result.score for result in own])
        score.minutes, score.parameters, score.texts_per_second = costs
        parts = [result for result in own if result.score.task in averaged]
        if len(parts) < len(averaged):
            continue
        mean = _average(spec, parts)
        rivals.append((score, mean))
        score.value, (score.ci_low, score.ci_high) = mean.value, mean.interval()
        dev = [part.score.dev_value for part in parts if part.score.dev_value is not None]
        score.dev_value = fmean(dev) if len(dev) == len(parts) else None
        score.contaminated, score.clean_value = _clean_average([part.score for part in parts])
        by_seed = np.mean(np.broadcast_arrays(*(task.values for task in mean.tasks)), 0)
        score.n_seeds, score.std = len(by_seed), by_seed.std(ddof=1) if len(by_seed) > 1 else None
    p_values = average.p_values([mean for _, mean in rivals]) if rivals else []
    for (score, _), p_value in zip(rivals, p_values, strict=True):
        score.p_value = p_value
    return scores


def _clean_average(parts: list[Score]) -> tuple[int | None, float | None]:
    if all(part.contaminated is None for part in parts):
        return None, None
    clean = [value for part in parts if (value := part.without_seen_rows.value) is not None]
    seen = sum(part.contaminated or 0 for part in parts)
    return seen, fmean(clean) if len(clean) == len(parts) else None


def _average(spec: TableSpec, parts: list[_Result]) -> average.Average:
    """Group the tasks by their training data, since a seed's luck is the same in all of a group."""
    groups, sources = defaultdict(list), {t.name: t.trained_on or t.name for t in spec.tasks}
    for run, score, estimate in parts:
        groups[run.trainings[0].data.get("train", sources[score.task]), *run.seeds].append(estimate)
    return average.Average(list(groups.values()))


def _rounded(score: Score) -> dict[str, object]:
    """Return a row with four decimals, or with more where a figure is small in its own unit."""
    row, decimals = asdict(score), decimals_for(score.value or 0, 5) if score.in_own_unit else 0
    own = dict.fromkeys(_ROUNDED, max(4, decimals)) | {"p_value": 4}
    return row | {x: np.round(row[x], count) for x, count in own.items() if row[x] is not None}


def as_csv(spec: TableSpec, scores: list[Score]) -> str:
    """Return the CSV. A name that a spreadsheet would run as a formula gets an apostrophe."""
    if describe := descriptive.LAYOUTS.get(spec.table.layout):
        frame = pd.DataFrame(describe(spec).records)
    else:
        frame = pd.DataFrame(map(_rounded, scores)).astype(dict.fromkeys(_WHOLE_NUMBERS, "Int64"))
        unused = [column for column in ("minutes", FAILURE) if frame[column].isna().all()]
        unused += ["contaminated", "clean_value"] if frame["contaminated"].isna().all() else []
        unused += ["settings"] if frame["settings"].isna().all() else []
        unused += [] if spec.table.layout == "replications" else ["difference", "source"]
        optional = {"parameters": "parameters", "speed": "texts_per_second"}
        unused += [column for name, column in optional.items() if name not in spec.table.shown]
        frame = frame.drop(columns=[*unused, "in_own_unit"])
    for column in frame.columns.intersection(["task", "model", "tokenizer", "text", FAILURE]):
        frame[column] = frame[column].map(as_spreadsheet_text, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n").removesuffix("\n")
