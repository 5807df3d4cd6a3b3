"""The last step: one table in each of its formats, and its figures."""

from collections.abc import Iterator

from encoderlab import files
from encoderlab.files import write_lines
from encoderlab.report import cells, latex, layout, markdown, table_page
from encoderlab.report.cautions import findings, titled
from encoderlab.report.last_whole import keep_last_whole
from encoderlab.report.plots import Plot, plots
from encoderlab.report.scored_runs import ScoredRun, scored_runs
from encoderlab.report.spec import TableSpec
from encoderlab.runs.results import save_preparation
from encoderlab.runs.table_index import IndexedRun, index_of


def write_table(spec: TableSpec) -> None:
    _add_preparations(spec)
    runs, figures = scored_runs(spec) if spec.runs else [], {}
    found = findings(spec, runs)
    if spec.table.layout == "sizes":
        frame = cells.sizes(spec.tasks)
        grids = [layout.sizes_grid(spec, frame)]
    else:
        scored = cells.cells(runs, spec.table.cost)
        frame = cells.with_gaps(spec, scored)
        grids = list(layout.grids(spec, frame, runs, found))
        for task in dict.fromkeys(run.run.task for run in runs):
            own = [run for run in runs if run.run.task == task]
            figures[task] = plots(own, scored[scored["task"] == task])
    if any(run.failure for run in spec.runs):
        keep_last_whole(spec)
    _save(spec, figures)
    write_lines(spec.path("csv"), [cells.as_csv(frame)])
    IndexedRun.write_all(index_of(spec.path("csv")), _index(spec, runs))
    write_lines(spec.path("tex"), latex.render(grids))
    write_lines(spec.path("md"), markdown.render(grids))
    cautions = titled(spec, found)
    write_lines(spec.path("html"), [table_page.render(spec, grids, runs, figures, cautions)])
    write_lines(spec.findings, (" ".join(one.sentence().split()) for one in cautions))


def _index(spec: TableSpec, runs: list[ScoredRun]) -> Iterator[IndexedRun]:
    merits = {run.folder: run.merit for run in runs}
    for run in spec.runs:
        folder = run.selection.parent
        outcome = {"folder": None} if run.failure else {"folder": folder, "merit": merits[folder]}
        yield IndexedRun(task=run.task, model=run.model, failure=run.failure, **outcome)


def _add_preparations(spec: TableSpec) -> None:
    trains = {task.name: task.splits["train"] for task in spec.tasks}
    for run in spec.runs:
        save_preparation(run.selection.parent, run.preparation, trains[run.task])


def _save(spec: TableSpec, figures: dict[str, list[Plot]]) -> None:
    for stale in spec.plots.glob("*.pdf"):
        stale.unlink()
    spec.plots.mkdir(parents=True, exist_ok=True)
    for task, own in figures.items():
        for plot in own:
            with files.replacing(spec.plots / f"{task}-{plot.name}.pdf") as scratch:
                scratch.write_bytes(plot.pdf)
