"""Collect an encoder's scores from the finished tables of its project."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from encoderlab.report.spec import TableRecord


class TaskScore(NamedTuple):
    task: str
    model: str
    recipe: str | None  # how that model was trained on the encoder
    metric: str
    row: dict[str, str]  # of the table's CSV


def scores_of(job: str, project: Path) -> list[TaskScore]:
    """Return the leading score of each run that reads what a pretraining job has ended with.

    A run that several tables show counts once, and with its test score if one of them has it.
    """
    found: dict[tuple[str, str], TaskScore] = {}
    for path in sorted((project / TableRecord.path_of("*").parent).glob("*.json")):
        for score in _in_table(TableRecord.read(path), job, project):
            if (key := (score.task, score.row["run"])) not in found or score.row["split"] == "test":
                found[key] = score
    return list(found.values())


def _in_table(record: TableRecord, job: str, project: Path) -> Iterator[TaskScore]:
    spec, table = record.spec, project / record.spec.path("csv")
    runs = [
        run
        for run in spec.runs
        for own in run.pretrained
        if own.is_read and not own.snapshot and own.report and own.report.parent.match(job)
    ]
    if not (runs and table.is_file()):
        return
    with table.open(encoding="utf-8", newline="") as file:
        rows = {(row["run"], row["metric"]): row for row in csv.DictReader(file)}
    titles = {task.name: task.title for task in spec.tasks}
    for run in runs:
        kind = spec.kind_of(run.task)
        if row := rows.get((run.selection.parent.as_posix(), kind.metric)):
            yield TaskScore(titles[run.task], run.title, run.recipe, kind.score_name, row)
