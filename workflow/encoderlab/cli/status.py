"""`encoderlab status` shows where each cell of a table stands."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from encoderlab.cli.options import Directory, Table, table_name
from encoderlab.home import HOME

if TYPE_CHECKING:
    from encoderlab.report.spec import RunEntry

_BY_URGENCY = ["failed", "running", "stopped", "pending", "finished"]


class CellStatus(NamedTuple):
    task: str
    model: str
    seq_len: int
    state: str
    trials: str
    dev: float | None  # of the best point so far
    test: float | None
    best: str  # that point, if the grid has more than learning rates


def command(
    table: Table,
    configfile: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="Instead of those that last built it."),
    ] = None,
    directory: Directory = Path(),
) -> None:
    """Show a table's finished, failed and pending cells, the scores so far and failures' logs."""
    configfiles = [path.resolve() for path in configfile or []]
    os.chdir(directory)
    print("\n".join(report(table_name(table), configfiles)))


def report(name: str, configfiles: list[Path]) -> Iterator[str]:
    """Yield the lines that describe a table's cells, and its running and failed jobs."""
    from tabulate import tabulate

    from encoderlab.pipeline import attempts, job_store
    from encoderlab.pipeline.invocation import failure_messages, locks
    from encoderlab.pipeline.invocation.backlog import Backlog
    from encoderlab.pipeline.invocation.last_config import TableConfig
    from encoderlab.pipeline.planning.planner import Planner

    if running := locks.is_any_run_alive():
        job_store.keep_existing.set()
    config = TableConfig(configfiles=configfiles) if configfiles else TableConfig.load(name)
    planner = Planner(config.merged(), HOME)
    table, backlog = planner.table(name), Backlog(planner)
    jobs = backlog.jobs(*table.needs()) | {table.output: table}
    states = {output: attempts.state(job) for output, job in jobs.items()}
    cells = []
    for run in table.runs:
        behind = backlog.jobs(run.selection, *run.scores)
        cells.append(_cell(run, table.kind_of(run.task).metric, {states[x] for x in behind}))
    counts = Counter(cell.state for cell in cells)
    summary = ", ".join(f"{counts[state]} {state}" for state in _BY_URGENCY[::-1] if counts[state])
    if table.is_up_to_date():
        outlook = f"{table.path('md')} is up to date."
    else:
        outlook = f"Snakemake is {'running' if running else 'not running'} in this folder."
    yield f"{name}: {summary or 'no cells'}. {outlook}"
    yield from table.unscored.sentences(name) if table.unscored else []
    if cells:
        metrics = [table.kind_of(cell.task).score_name for cell in cells]
        name = metrics[0] if len(set(metrics)) == 1 else "score"
        headers = [*CellStatus._fields[:-3], f"dev {name}", f"test {name}"]
        headers += ["best on dev"] if any(cell.best for cell in cells) else []
        rows = [cell[: len(headers)] for cell in cells]
        if len(set(metrics)) > 1:
            rows = [(*row, metric) for row, metric in zip(rows, metrics, strict=True)]
            headers.append("metric")
        yield "\n" + tabulate(rows, headers, floatfmt=".2f", disable_numparse=[0, 1])
    for output, job in jobs.items():
        if (state := states[output]) == "failed":
            yield f"\nFailed: {job.RULE} {job.name}"
            yield f"  Error: {failure_messages.message_in(job.log)}\n  Log: {job.log}"
        elif state in ("running", "stopped"):
            lines = failure_messages.lines_of(job.log) or ["No output yet."]
            yield f"\n{state.capitalize()}: {job.RULE} {job.name}\n  {lines[-1]}\n  Log: {job.log}"
    if notice := planner.obstacles():
        yield "\n" + notice


def _cell(run: "RunEntry", metric: str, states: set[str]) -> CellStatus:
    """Return a cell's row, given the states of the unfinished jobs behind it."""
    from statistics import fmean

    from encoderlab.pipeline import job_store
    from encoderlab.pipeline.stages.selecting import Select
    from encoderlab.runs.results import Evaluation, Selection
    from encoderlab.runs.selection import best_points, mean_dev

    select = job_store.writer_of(run.selection)
    outcomes, trials = [], "–"  # A system that ran elsewhere has none.
    if isinstance(select, Select):
        outcomes = select.outcomes()
        trials = f"{len(outcomes)}/{len(select.trials)}" + (", raced" if select.race else "")
        if (select.race or select.completed) and select.is_finished():
            outcomes = Selection.read(select.output).chosen
    best = next(
        (own for x in best_points(outcomes)[:1] for own in outcomes if own.point == x), None
    )
    tests = [Evaluation.read(path).scores[metric] for path in run.scores if path.is_file()]
    return CellStatus(
        task=run.task,
        model=run.model,
        seq_len=run.seq_len,
        state=min(states, key=_BY_URGENCY.index, default="finished"),
        trials=trials,
        dev=mean_dev(outcomes)[best.point] if best else None,
        test=fmean(tests) if tests else None,
        best=best.described() if best and best.settings else "",
    )
