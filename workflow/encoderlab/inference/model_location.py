"""From what a user names, a run, a table or an exported folder, to a saved model."""

import csv
from pathlib import Path
from typing import NamedTuple

from encoderlab.errors import InputError, nearest
from encoderlab.pipeline.stages.model_jobs import DESCRIPTION, MODEL, Select
from encoderlab.pipeline.stages.table_jobs import FAILURE, Tabulate
from encoderlab.progress import say
from encoderlab.runs.results import Selection, model_folder


class ModelLocation(NamedTuple):
    model: Path
    run: Path | None  # none for an exported model
    project: Path  # the working directory of its training


def locate(path: Path, task: str | None = None, model: str | None = None) -> ModelLocation:
    if (path / Select.OUTPUTS[0]).is_file():
        path = model_folder(path, Selection.read(path / Select.OUTPUTS[0]).best_seed)
    elif (path / MODEL / DESCRIPTION).is_file():
        path = path / MODEL
    elif not (path / DESCRIPTION).is_file():
        return locate(_winner(_table(path), task, model))
    if task or model:
        raise InputError(
            "A task and a model choose among a table's runs. Name a table, or neither."
        )
    whole = path.resolve()
    run = whole.parent.parent
    if not (run / Select.OUTPUTS[0]).is_file():
        return ModelLocation(path, None, Path())
    above = [p.parents[1] for p in path.absolute().parents if p.match(Select.AREA)]
    return ModelLocation(path, run, Path() if above[:1] in ([], [Path.cwd()]) else above[0])


def _table(path: Path) -> Path:
    named = path.with_suffix(".csv") if path.parent.name == "tables" else None
    if (table := named or Path(Tabulate.AREA, f"{path}.csv")).is_file():
        return table
    built = [table.stem for table in Path(Tabulate.AREA).glob("*.csv")]
    raise InputError(
        f"{path} is no run, exported model or finished table. Give a table's name, or a folder "
        f"from the 'run' column of its CSV.{f' {nearest(path.stem, built)}' * bool(built)}"
    )


def _winner(table: Path, task: str | None, model: str | None) -> Path:
    """By dev alone, as everything is chosen."""
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("run") or row.get(FAILURE)]
    for column, wanted in {"task": task, "model": model}.items():
        names = {row[column].removeprefix("'") for row in rows}
        if wanted and wanted not in names:
            raise InputError(f"{table} has no {column} '{wanted}'. {nearest(wanted, names)}")
        rows = [row for row in rows if wanted in (None, row[column].removeprefix("'"))]
    if len(tasks := list(dict.fromkeys(row["task"] for row in rows))) != 1:
        remedy = f"Choose one with --task: {', '.join(tasks)}" if tasks else "Name one with models"
        raise InputError(f"{table} compares models on {len(tasks)} tasks. {remedy}.")
    failed = {row["model"].removeprefix("'"): row[FAILURE] for row in rows if row.get(FAILURE)}
    if not (rows := [row for row in rows if row["run"]]):
        name, reason = next(iter(failed.items()))
        raise InputError(
            f"{table} has no result for '{name}', which failed: {reason.rstrip('.')}. "
            "Build the table again, or choose a model that finished."
        )
    if failed:
        say(f"{table} has a gap where {', '.join(failed)} failed. The best of the rest is taken.")
    selecting = (row for row in rows if row["metric"] == rows[0]["metric"])
    best = max(selecting, key=lambda row: float(row["dev_value"]))
    if not ((run := table.parent.parent.parent / best["run"]) / Select.OUTPUTS[0]).is_file():
        raise InputError(f"{table} names the run {run}, which is gone. Build the table again.")
    return run
