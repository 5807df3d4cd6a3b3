"""One row for each task, model, length and metric, averaged over seeds."""

from statistics import fmean
from typing import Any

import pandas as pd

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import RunEntry, TableSpec, TaskColumn
from encoderlab.runs.results import Evaluation
from encoderlab.runs.table_index import FAILURE
from encoderlab.scoring import significance

DECIMALS = 2
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SCORES = ["value", "dev_value", "std", "ci_low", "ci_high", "p_value"]


def cells(runs: list[ScoredRun], cost: bool) -> pd.DataFrame:
    """A model is tested against the best at the same task and length."""
    estimates = {graded: _estimates(graded) for graded in runs}
    frame = pd.concat([_of_run(*item) for item in estimates.items()], ignore_index=True)
    flat = [estimate for own in estimates.values() for estimate in own.values()]
    lower = {one.run.task: one.gold.kind.lower_is_better for one in runs}
    for (task, _, metric), rivals in frame.groupby(["task", "seq_len", "metric"]):
        frame.loc[rivals.index, "p_value"] = significance.p_values(
            [flat[at] for at in rivals.index], metric in lower[str(task)]
        )
    if cost:
        frame["minutes"] = frame["run"].map({one.folder.as_posix(): _minutes(one) for one in runs})
    return frame.astype(dict.fromkeys(["published", "learning_rate", *_SCORES], float))


def with_gaps(spec: TableSpec, scored: pd.DataFrame) -> pd.DataFrame:
    """Add the rows of the cells that failed, in their places, with a reason and no figures."""
    if not any(run.failure for run in spec.runs):
        return scored
    rows = []
    for run in spec.runs:
        of_task = scored[scored["task"] == run.task]
        if run.failure:
            names = list(dict.fromkeys(of_task["metric"]))
            names = names or list(spec.kind_of(run.task).measures([], []))
            rows += [dict.fromkeys(scored) | _gap(run, name, spec.table.split) for name in names]
        else:
            own = of_task[(of_task["model"] == run.model) & (of_task["seq_len"] == run.seq_len)]
            rows += [row | {FAILURE: None} for row in own.to_dict("records")]
    floats = {name: float for name, kind in scored.dtypes.items() if kind == "float64"}
    return pd.DataFrame(rows).astype(floats | {"truncated": "Int64"})


def _gap(run: RunEntry, metric: str, split: str) -> dict[Any, Any]:
    figure = run.published.get(metric)
    return {
        "task": run.task,
        "model": run.model,
        "seq_len": run.seq_len,
        "metric": metric,
        "n_seeds": 0,
        "published": figure and figure.value,
        "quoted": figure and figure.quoted,
        "split": split,
        FAILURE: run.failure,
    }


def _estimates(graded: ScoredRun) -> dict[str, significance.Estimate]:
    measures = graded.measures(graded.gold.shown)
    return dict(zip(measures, significance.estimates(list(measures.values())), strict=True))


def _minutes(graded: ScoredRun) -> float:
    return round(fmean(training.seconds for training in graded.trainings) / 60, 3)


def _of_run(graded: ScoredRun, estimates: dict[str, significance.Estimate]) -> pd.DataFrame:
    run, dev = graded.run, graded.measures("dev")
    published = [run.published.get(metric) for metric in estimates]
    low, high = zip(*(estimate.interval() for estimate in estimates.values()), strict=True)
    return pd.DataFrame(
        {
            "task": run.task,
            "model": run.model,
            "seq_len": run.seq_len,
            "metric": list(estimates),
            "value": [estimate.value for estimate in estimates.values()],
            "dev_value": [fmean(m.value for m in dev[x]) if x in dev else None for x in estimates],
            "std": [pd.Series(estimate.values).std() for estimate in estimates.values()],
            "n_seeds": len(graded.seeds),
            "learning_rate": graded.selection.learning_rate,
            "published": [figure and figure.value for figure in published],
            "quoted": [figure and figure.quoted for figure in published],
            "run": graded.folder.as_posix(),
            "split": graded.gold.shown,
            "truncated": Evaluation.read(run.scores[0]).truncated if run.scores else None,
            "ci_low": low,
            "ci_high": high,
            "p_value": None,
        }
    )


def sizes(tasks: list[TaskColumn]) -> pd.DataFrame:
    """The examples in each split of each task."""
    return pd.DataFrame({"task": task.name} | split_sizes(task) for task in tasks)


def split_sizes(task: TaskColumn) -> dict[str, int]:
    return {split: path.read_bytes().count(b"\n") for split, path in task.splits.items()}


def printed(value: float) -> str:
    return f"{value:.{DECIMALS}f}"


def as_csv(frame: pd.DataFrame) -> str:
    """Scores keep four decimals. A name that a spreadsheet would run gets an apostrophe."""
    safe = frame.round(dict.fromkeys(_SCORES, 4))
    for column in safe.columns.intersection(["task", "model", FAILURE]):
        names = safe[column]
        safe[column] = names.mask(names.str.startswith(_FORMULA_STARTS, na=False), "'" + names)
    return safe.to_csv(index=False, lineterminator="\n").removesuffix("\n")
