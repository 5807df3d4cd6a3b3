"""Arrange a table's scores in grids, as papers print them, without any markup."""

from collections.abc import Iterator

from encoderlab.data.quality.findings import Finding
from encoderlab.report import descriptive
from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.layout import bodies
from encoderlab.report.layout.caption import caption, paragraph
from encoderlab.report.layout.details import details
from encoderlab.report.layout.grid import Cell, Panel, ResultGrid
from encoderlab.report.layout.series import ABSENT
from encoderlab.report.merged_cautions import cautions
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec

_BODIES = {
    "models-down": bodies.models_down,
    "models-across": bodies.models_across,
    "tasks-across": bodies.tasks_across,
    "replications": bodies.replications,
}


def grids(
    spec: TableSpec, scores: list[Score], runs: list[ScoredRun], findings: list[Finding]
) -> Iterator[ResultGrid]:
    """Yield a grid for each length, and with `models-down` for each task too."""
    layout = spec.table.layout
    if describe := descriptive.LAYOUTS.get(layout):
        sentences, stub, columns, texts, _ = describe(spec)
        rows = [([name], [Cell(text or ABSENT) for text in own]) for name, own in texts]
        yield ResultGrid(
            spec.name, paragraph([spec.table.caption, *sentences]), [stub], columns, rows
        )
        return
    for panel in _panels(spec, scores, runs):
        label = [spec.name]
        label += [task.name for task in panel.tasks] if len(panel.tasks) < len(spec.tasks) else []
        label += [f"len{panel.seq_len}"] if len(spec.lengths(panel.tasks)) > 1 else []
        lengths = {task.name: (None, task.length(panel.seq_len)) for task in panel.tasks}
        found = [one for one in findings if one.seq_len in lengths.get(one.task, ())]
        yield ResultGrid(
            "-".join(label),
            caption(panel),
            *_BODIES[layout](panel),
            findings=[caution.merged for caution in cautions(spec, panel.tasks, found)],
            details=details(panel) if spec.table.details else "",
            compact=layout in ("tasks-across", "replications"),
        )


def _panels(spec: TableSpec, scores: list[Score], runs: list[ScoredRun]) -> Iterator[Panel]:
    """Yield what each grid shows. A task with a length of its own stands in every one of them."""
    is_split = spec.table.layout == "models-down"
    for tasks in [[task] for task in spec.tasks] if is_split else [spec.tasks]:
        for seq_len in spec.lengths(tasks):
            shown = {(task.name, task.length(seq_len)) for task in tasks}
            yield Panel(
                spec,
                tasks,
                seq_len,
                [score for score in scores if (score.task, score.seq_len) in shown],
                [
                    score
                    for score in scores
                    if score.is_average and score.seq_len in (None, seq_len)
                ],
                [run for run in runs if (run.entry.task, run.entry.seq_len) in shown],
            )
