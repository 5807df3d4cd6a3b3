"""Find the saved model that a user means by a run, a table or an exported folder."""

from pathlib import Path
from typing import NamedTuple

from encoderlab.errors import InputError, nearest
from encoderlab.models.base import DESCRIPTION
from encoderlab.progress import say
from encoderlab.runs.results import MODEL, RUNS, SELECTION, Selection, model_folder
from encoderlab.runs.table_index import TABLES, IndexedRun, runs_of

_NO_MODEL = (
    "ran elsewhere ('method: predictions'), so there are only its test answers, and no weights or "
    "dev score. Choose a model that was trained here."
)


class ModelLocation(NamedTuple):
    model: Path
    run: Path | None  # none for an exported model
    project: Path  # the working directory of its training


def locate(path: Path, task: str | None = None, model: str | None = None) -> ModelLocation:
    """Find the model at a path. For a table, `task` and `model` choose among its runs."""
    if (path / SELECTION).is_file():
        if (selection := Selection.read(path / SELECTION)).elsewhere:
            raise InputError(f"The system of {path} {_NO_MODEL}")
        path = model_folder(path, selection.best_seed)
    elif (path.parent / SELECTION).is_file() and Selection.read(path.parent / SELECTION).elsewhere:
        return locate(path.parent)
    elif (path / MODEL / DESCRIPTION).is_file():
        path = path / MODEL
    elif not (path / DESCRIPTION).is_file():
        return locate(_winner(_table(path), task, model))
    if task or model:
        raise InputError(
            "A task and a model choose among a table's runs. Name a table, or neither."
        )
    run = path.resolve().parent.parent
    if not (run / SELECTION).is_file():
        return ModelLocation(path, None, Path())
    above = [p.parents[1] for p in path.absolute().parents if p.match(RUNS)]
    return ModelLocation(path, run, Path() if above[:1] in ([], [Path.cwd()]) else above[0])


def _table(path: Path) -> Path:
    named = path.with_suffix(".csv") if path.parent.name == "tables" else None
    if (table := named or TABLES / f"{path}.csv").is_file():
        return table
    built = [table.stem for table in TABLES.glob("*.csv")]
    hint = f" {nearest(path.stem, built)}" if built else ""
    raise InputError(
        f"{path} is no run, exported model or finished table. Give a table's name, or a folder "
        f"from the 'run' column of its CSV.{hint}"
    )


def _selection(table: Path, run: IndexedRun) -> Selection | None:
    path = run.folder and table.parent.parent.parent / run.folder / SELECTION
    return Selection.read(path) if path and path.is_file() else None


def _winner(table: Path, task: str | None, model: str | None) -> Path:
    """Return the folder of the table's best run."""
    runs = runs_of(table)
    for field, wanted in {"task": task, "model": model}.items():
        names = {getattr(run, field) for run in runs}
        if wanted and wanted not in names:
            raise InputError(f"{table} has no {field} '{wanted}'. {nearest(wanted, names)}")
        runs = [run for run in runs if wanted in (None, getattr(run, field))]
    if not task:  # A further test set has the models of its task.
        further = {run.task for run in runs if (own := _selection(table, run)) and own.trained_on}
        runs = [run for run in runs if run.task not in further]
    if len(tasks := list(dict.fromkeys(run.task for run in runs))) != 1:
        remedy = f"Choose one with --task: {', '.join(tasks)}" if tasks else "Name one with models"
        raise InputError(f"{table} compares models on {len(tasks)} tasks. {remedy}.")
    external = {run.model for run in runs if (own := _selection(table, run)) and own.elsewhere}
    if not (runs := [run for run in runs if run.model not in external]):
        raise InputError(f"In {table}, '{min(external)}' {_NO_MODEL}")
    failed = {run.model: run.failure for run in runs if run.failure}
    if not (finished := [run for run in runs if run.folder]):
        name, reason = next(iter(failed.items()))
        raise InputError(
            f"{table} has no result for '{name}', which failed: {reason.rstrip('.')}. "
            "Build the table again, or choose a model that finished."
        )
    if failed:
        say(f"{table} has a gap where {', '.join(failed)} failed. The best of the rest is taken.")
    folder = table.parent.parent.parent / str(max(finished, key=lambda run: run.merit).folder)
    if not (folder / SELECTION).is_file():
        raise InputError(f"{table} names the run {folder}, which is gone. Build the table again.")
    return folder
