"""One row for each task, model, length and metric, averaged over seeds."""

import pandas as pd

from encoderlab.plan.table_jobs import RunEntry, TaskColumn
from encoderlab.training.results import Evaluation, Selection

DECIMALS = 2
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cells(runs: list[RunEntry]) -> pd.DataFrame:
    frame = pd.concat(map(_of_run, runs), ignore_index=True)
    return frame.astype({"published": float, "learning_rate": float})


def _of_run(run: RunEntry) -> pd.DataFrame:
    selection = Selection.read(run.selection)
    dev = pd.DataFrame([trial.dev for trial in selection.chosen])
    tests = [Evaluation.read(path) for path in run.scores]
    shown = pd.DataFrame([test.scores for test in tests]) if tests else dev
    published = [run.published.get(metric) for metric in shown.columns]
    return pd.DataFrame(
        {
            "task": run.task,
            "model": run.model,
            "seq_len": run.seq_len,
            "metric": shown.columns,
            "value": shown.mean().to_numpy(),
            "dev_value": dev.mean().reindex(shown.columns).to_numpy(),
            "std": shown.std().to_numpy(),
            "n_seeds": len(shown),
            "learning_rate": selection.learning_rate,
            "published": [figure and figure.value for figure in published],
            "quoted": [figure and figure.quoted for figure in published],
            "run": run.selection.parent.as_posix(),
            "split": "test" if run.scores else "dev",
            "truncated": tests[0].truncated if tests else None,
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
    safe = frame.round(dict.fromkeys(["value", "dev_value", "std"], 4))
    for column in safe.columns.intersection(["task", "model"]):
        names = safe[column]
        safe[column] = names.mask(names.str.startswith(_FORMULA_STARTS), "'" + names)
    return safe.to_csv(index=False, lineterminator="\n").removesuffix("\n")
