"""At the end of a run, write tables with gaps where jobs failed, and repeat their cautions."""

import traceback
from collections.abc import Iterable
from pathlib import Path

from encoderlab.errors import explain
from encoderlab.pipeline import execution
from encoderlab.pipeline.invocation import console
from encoderlab.pipeline.invocation.backlog import Backlog
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.stages.data.auditing import AuditPage
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.progress import say


def finish(jobs: Iterable[Job], backlog: Backlog) -> None:
    """Write the pages and tables that failed jobs held up, and print the other tables' cautions."""
    failed = backlog.failed_logs
    for job in sorted(jobs, key=lambda job: (job.RULE, job.name)):
        if job.log in failed.values():
            continue
        if isinstance(job, Tabulate) and job.is_up_to_date():
            if not console.active:  # which prints them below the table
                job.print_cautions()
        elif isinstance(job, Tabulate) and failed:
            finish_table(job, backlog)
        elif isinstance(job, AuditPage) and failed and not job.is_up_to_date():
            _finish_page(job, backlog)


def finish_table(table: Tabulate, backlog: Backlog) -> None:
    """Write a table that Snakemake did not reach, and say what became of it."""
    partial, path = _with_gaps(table, backlog), table.path("md")
    if partial and any(not run.failure for run in partial.runs) and _write(partial):
        partial.print_cautions()
        lost = sum(bool(run.failure) for run in partial.runs)
        what = f"{lost} of its {len(table.runs)} cells" if lost else "a job beside its cells"
        say(f"\n{path} is written, but {what} failed.")
        if lost and table.last_whole.path("md").is_file():
            say(f"The last table without a gap is kept as {table.last_whole.path('md')}.")
    else:
        older = f" {path} is from an earlier run." if path.is_file() else ""
        say(f"\nThe table {table.name} is not written.{older}")
    checks = [task.check for task in table.tasks if task.check]  # they have the best messages
    messages: dict[Path, str] = {}
    for failure in filter(None, map(backlog.first_failure, [*checks, *table.needs()])):
        messages.setdefault(failure.log, failure.message)
    for log, message in messages.items():
        say(f"  - {message}\n    Log: {log}")
    say("Run the same command to try again. Finished work is kept.")
    if console.active and messages:
        console.active.has_explained = True


def _with_gaps(table: Tabulate, backlog: Backlog) -> Tabulate | None:
    """Return the table as it can be written now, or None if a cell is yet to be tried."""
    checks, runs = {task.name: task.check for task in table.tasks}, []
    for run in table.runs:
        results = [*filter(None, [checks[run.task]]), run.selection, *run.scores]
        if all(path.is_file() for path in results):
            runs.append(run)
        elif failure := backlog.first_failure(*results):
            culprit = failure.prefix if run.member_titles else ""  # It may be a member's job.
            runs.append(run.model_copy(update={"failure": culprit + failure.reason}))
        else:
            return None
    return table.changed(runs=runs, provisional=True)


def _finish_page(page: AuditPage, backlog: Backlog) -> None:
    """Write an audit's page without the models that could not be measured."""
    readers = [
        reader.model_copy(update={"obstacle": "A job failed that its tokenizer needs."})
        if reader.measurement and not reader.measurement.is_file()
        else reader
        for reader in page.readers
    ]
    if readers != page.readers and backlog.planner.data(page.name).is_up_to_date():
        _write(page.changed(readers=readers))


def _write(job: NamedJob) -> bool:
    """Write a partial result, which the next run replaces, and return whether that succeeded."""
    try:
        execution.run(job)
    except Exception as error:  # the other tables must still be written
        message = explain(error)
        say(f"Error: {message}" if message else traceback.format_exc())
        return False
    return True
