"""What the Snakefile's `onsuccess` and `onerror` do."""

import traceback
from collections.abc import Iterator
from pathlib import Path

from encoderlab import step
from encoderlab.errors import explain
from encoderlab.pipeline.session import gaps
from encoderlab.pipeline.session.gaps import Failures
from encoderlab.pipeline.stages.auditing import Audit, AuditPage
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.progress import say


def tell_findings(job: Tabulate) -> None:
    """Repeat the cautions of a table that is written."""
    if job.findings.is_file() and (lines := job.findings.read_text("utf-8").splitlines()):
        say(f"\nRead {job.path('md')} with caution:")
        for line in lines:
            say(f"  - {line}")


def finish_page(job: AuditPage, audit: Audit) -> None:
    """Write an audit's page without the models that could not be measured."""
    if not (audit.is_current() and audit.is_finished()):
        return
    readers = [
        reader.model_copy(update={"obstacle": "A job failed that its tokenizer needs."})
        if reader.measurement and not reader.measurement.is_file()
        else reader
        for reader in job.readers
    ]
    if readers != job.readers:
        _write(AuditPage.model_validate(job.model_dump() | {"readers": readers}))


def finish_table(job: Tabulate, failures: Failures) -> None:
    """Write a table that Snakemake did not reach, and say what became of it."""
    partial = gaps.with_gaps(job, failures)
    if partial and any(not run.failure for run in partial.runs) and _write(partial):
        tell_findings(partial)
        lost = sum(bool(run.failure) for run in partial.runs)
        what = f"{lost} of its {len(job.runs)} cells" if lost else "a job beside its cells"
        say(f"\n{job.path('md')} is written, but {what} failed.")
        if lost and job.last_whole.path("md").is_file():
            say(f"The last table without a gap is kept as {job.last_whole.path('md')}.")
    else:
        older = f" {job.path('md')} is from an earlier run." if job.path("md").is_file() else ""
        say(f"\nThe table {job.name} is not written.{older}")
    for line in _failures(job, failures):
        say(line)
    say("Run the same command to try again. Finished work is kept.")


def _failures(job: Tabulate, failures: Failures) -> Iterator[str]:
    checks = [task.check for task in job.tasks if task.check]
    # The check of a task knows more about a failed split than that split's own job does.
    by_log: dict[Path, str] = {}
    for failure in filter(None, map(failures.behind, [*checks, *job.needs()])):
        by_log.setdefault(failure.log, failure.message)
    for log, message in by_log.items():
        yield f"  - {message}\n    Log: {log}"


def _write(job: AuditPage | Tabulate) -> bool:
    """Its key is not that of the planned job, so the next run writes it again."""
    try:
        step.run(job)
    except Exception as error:  # the other tables must still be written
        message = explain(error)
        say(f"Error: {message}" if message else traceback.format_exc())
        return False
    return True
