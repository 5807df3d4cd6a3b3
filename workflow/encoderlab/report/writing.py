"""Write one table in each of its formats, with its plots and its index of runs."""

from collections.abc import Iterator

from encoderlab import files
from encoderlab.files import write_lines
from encoderlab.report import table_page
from encoderlab.report.advice import advice, progress, suspects
from encoderlab.report.cautions import findings
from encoderlab.report.formats import terminal
from encoderlab.report.merged_cautions import cautions
from encoderlab.report.plots import Plot, plots
from encoderlab.report.printed_table import PrintedTable
from encoderlab.report.scored_runs import ScoredRun, scored_runs
from encoderlab.report.spec import FORMATS, TableRecord, TableSpec
from encoderlab.runs import suspect_files
from encoderlab.runs.results import save_preparation
from encoderlab.runs.table_index import IndexedRun, runs_of, write_index


def write_table(spec: TableSpec) -> None:
    trains = {task.name: task.splits["train"] for task in spec.tasks}
    for entry in spec.runs:
        save_preparation(entry.selection.parent, entry.preparation, trains[entry.task])
    runs = scored_runs(spec)
    found = findings(spec, runs)
    table = PrintedTable.of(spec, runs, found)
    scores, grids, said = table.scores, table.grids, list(cautions(spec, spec.tasks, found))
    progress.keep_if_data_changed(spec)
    advised = list(advice(spec, runs, scores))
    figures = plots(spec, runs, scores, {own.task.name: own.curves for own in advised})
    if any(entry.failure for entry in spec.runs):
        _keep_last_whole(spec)
    _save_plots(spec, figures)
    for suffix, lines in table.lines().items():
        write_lines(spec.path(suffix), lines)
    write_index(spec.path("csv"), list(_index(spec, runs)))
    write_lines(spec.path("html"), [table_page.render(spec, grids, runs, figures, said, advised)])
    if any(own.run.kind.lists_suspects for own in advised):
        suspect_files.write(spec.name, suspects.as_csv([(x.run, x.suspects) for x in advised]))
    write_lines(spec.summary, terminal.render(spec, grids, advised))
    write_lines(spec.findings, (" ".join(one.merged.sentence().split()) for one in said))
    TableRecord.of(spec, found).write(spec.record)
    progress.remember(spec, (own.run for own in advised))


def _index(spec: TableSpec, runs: list[ScoredRun]) -> Iterator[IndexedRun]:
    """List the runs. One on a further test set has the merit that its model has on its own task."""
    merits = {(x.entry.task, x.entry.model, x.entry.seq_len): x.merit for x in runs}
    parents = {task.name: task.trained_on or task.name for task in spec.tasks}
    for run in spec.runs:
        own = merits.get((run.task, run.model, run.seq_len), 0)
        merit = merits.get((parents[run.task], run.model, run.seq_len), own)
        folder = None if run.failure else run.selection.parent
        yield IndexedRun(
            task=run.task, model=run.model, folder=folder, merit=merit, failure=run.failure
        )


def _save_plots(spec: TableSpec, figures: list[Plot]) -> None:
    for stale in spec.plots.glob("*.pdf"):
        stale.unlink()
    spec.plots.mkdir(parents=True, exist_ok=True)
    for plot in figures:
        with files.replacing(spec.plots / plot.file_name) as scratch:
            scratch.write_bytes(plot.pdf)


def _keep_last_whole(spec: TableSpec) -> None:
    """Back up the table on disk, with its plots, unless it has failed runs.

    If its CSV is gone and a backup exists, assume that the table has failed runs.
    """
    kept, csv = spec.last_whole, spec.path("csv")
    runs = runs_of(csv) if csv.is_file() else []
    has_gap = any(run.failure for run in runs) if csv.is_file() else kept.path("csv").is_file()
    if has_gap or not (suffixes := [suffix for suffix in FORMATS if spec.path(suffix).is_file()]):
        return
    for path in [kept.plots, *map(kept.path, FORMATS)]:
        files.remove(path)
    for suffix in suffixes:
        files.copy(spec.path(suffix), kept.path(suffix))
    if csv.is_file():
        write_index(kept.path("csv"), runs)
    for plot in spec.plots.glob("*.pdf"):
        files.copy(plot, kept.plots / plot.name)
