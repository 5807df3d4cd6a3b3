"""A table's index lists its runs, from which `predict` and `export` take the best."""

import csv
from pathlib import Path

from encoderlab.files import Record, sha256
from encoderlab.runs.results import FOLD_RESULTS, SELECTION, Selection

TABLES = Path("results/tables")
FAILURE = "failure"  # the column that a CSV has only if its table has a gap


class IndexedRun(Record):
    task: str
    model: str
    folder: Path | None  # relative to the working directory; None if the run failed
    merit: float = 0  # the score that chooses a model, with its sign turned if lower is better
    failure: str | None = None


class Index(Record):
    table_sha256: str
    runs: list[IndexedRun]


def write_index(table: Path, runs: list[IndexedRun]) -> None:
    Index(table_sha256=sha256(table), runs=runs).write(index_of(table))


def index_of(table: Path) -> Path:
    """Return the hidden file beside a table's CSV that lists its runs."""
    return table.with_name(f".{table.stem}.runs.json")


def runs_of(table: Path) -> list[IndexedRun]:
    """Return the runs of a table's CSV. An old or a copied one has no index of its own."""
    index = Index.read(index_of(table)) if index_of(table).is_file() else None
    if index and index.table_sha256 == sha256(table):
        return index.runs
    with table.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("run") or row.get(FAILURE)]
    selecting = {row["task"]: row["metric"] for row in reversed(rows)}
    return [
        IndexedRun(
            task=row["task"].removeprefix("'"),
            model=row["model"].removeprefix("'"),
            folder=Path(row["run"]) if row["run"] else None,
            merit=_merit(row, table.parent.parent.parent / row["run"]),
            failure=row.get(FAILURE) or None,
        )
        for row in rows
        if row["metric"] == selecting[row["task"]]
    ]


def _merit(row: dict[str, str], run: Path) -> float:
    """Return the figure of a CSV's row that chooses a model. With folds, all rows choose."""
    has_folds = any(run.glob(f"seed*/{FOLD_RESULTS}"))
    score = float(row["value" if has_folds else "dev_value"] or 0)
    trials = Selection.read(run / SELECTION).trials if (run / SELECTION).is_file() else []
    return -score if any(trial.lower_is_better for trial in trials) else score
