"""A table's index lists its runs, from which `predict` and `export` take the best on dev."""

import csv
from pathlib import Path

from encoderlab.files import Record

TABLES = Path("results/tables")
FAILURE = "failure"  # the column that a CSV has only if its table has a gap


class IndexedRun(Record):
    task: str
    model: str
    folder: Path | None  # relative to the working directory; None if the run failed
    merit: float = 0  # the dev score that selects, with its sign turned if lower is better
    failure: str | None = None


def index_of(table: Path) -> Path:
    """Return the hidden file beside a table's CSV that lists its runs."""
    return table.with_name(f".{table.stem}.runs.jsonl")


def runs_of(table: Path) -> list[IndexedRun]:
    """Return the runs of a table's CSV. One that an earlier release wrote has no index."""
    if index_of(table).is_file():
        return IndexedRun.read_all(index_of(table))
    with table.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("run") or row.get(FAILURE)]
    selecting = {row["task"]: row["metric"] for row in reversed(rows)}
    return [
        IndexedRun(
            task=row["task"].removeprefix("'"),
            model=row["model"].removeprefix("'"),
            folder=Path(row["run"]) if row["run"] else None,
            merit=float(row["dev_value"] or 0),
            failure=row.get(FAILURE) or None,
        )
        for row in rows
        if row["metric"] == selecting[row["task"]]
    ]
