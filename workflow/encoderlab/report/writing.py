"""The last step: one table in each of its formats, and its figures."""

from encoderlab import files
from encoderlab.files import write_lines
from encoderlab.pipeline.stages.table_jobs import Tabulate
from encoderlab.report import cells, latex, layout, markdown, table_page
from encoderlab.report.cautions import findings, titled
from encoderlab.report.last_whole import keep_last_whole
from encoderlab.report.plots import Plot, plots
from encoderlab.report.scored_runs import scored_runs
from encoderlab.runs.results import save_preparation


def tabulate(job: Tabulate) -> None:
    _add_preparations(job)
    runs, figures = scored_runs(job) if job.runs else [], {}
    found = findings(job, runs)
    if job.table.layout == "sizes":
        frame = cells.sizes(job.tasks)
        grids = [layout.sizes_grid(job, frame)]
    else:
        scored = cells.cells(runs, job.table.cost)
        frame = cells.with_gaps(job, scored)
        grids = list(layout.grids(job, frame, runs, found))
        for task in dict.fromkeys(run.run.task for run in runs):
            own = [run for run in runs if run.run.task == task]
            figures[task] = plots(own, scored[scored["task"] == task])
    if any(run.failure for run in job.runs):
        keep_last_whole(job)
    _save(job, figures)
    write_lines(job.path("csv"), [cells.as_csv(frame)])
    write_lines(job.path("tex"), latex.render(grids))
    write_lines(job.path("md"), markdown.render(grids))
    cautions = titled(job, found)
    write_lines(job.path("html"), [table_page.render(job, grids, runs, figures, cautions)])
    write_lines(job.findings, (" ".join(one.sentence().split()) for one in cautions))


def _add_preparations(job: Tabulate) -> None:
    trains = {task.name: task.splits["train"] for task in job.tasks}
    for run in job.runs:
        save_preparation(run.selection.parent, run.preparation, trains[run.task])


def _save(job: Tabulate, figures: dict[str, list[Plot]]) -> None:
    for stale in job.plots.glob("*.pdf"):
        stale.unlink()
    job.plots.mkdir(parents=True, exist_ok=True)
    for task, own in figures.items():
        for plot in own:
            with files.replacing(job.plots / f"{task}-{plot.name}.pdf") as scratch:
                scratch.write_bytes(plot.pdf)
