"""Which cells of a table are lost to the jobs that failed, and why."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from encoderlab.data import gold_checks
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import Job
from encoderlab.pipeline.session import failure_messages
from encoderlab.pipeline.stages.auditing import Check
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.report.spec import RunEntry, TaskColumn


class Failure(NamedTuple):
    message: str
    log: Path
    job: str  # its name, with which its message may start

    @property
    def reason(self) -> str:
        return failure_messages.shortened(self.message.removeprefix(f"{self.job}: "))


class Failures:
    def __init__(self, logs: Mapping[Path, Path], gates: Callable[[Job], list[Path]]) -> None:
        """`logs` has the log of each failed job, by each of its outputs."""
        self._logs, self._gates = logs, gates
        self._known: dict[Path, Failure | None] = {}

    def behind(self, *paths: Path) -> Failure | None:
        """Return the first failure that keeps any of these outputs from being written."""
        for path in paths:
            if path not in self._known:
                self._known[path] = self._search(path)
            if failure := self._known[path]:
                return failure
        return None

    def _search(self, path: Path) -> Failure | None:
        if path.exists() and path not in self._logs:
            return None
        job = job_store.writer_of(path)
        if log := self._logs.get(path):
            return Failure(failure_messages.message_in(log), log, job.name if job else "")
        if not job:
            return None
        failure = self.behind(*self._gates(job), *job.needs())
        if failure and isinstance(job, Check) and (message := gold_checks.without_examples(job)):
            return failure._replace(message=message)
        return failure


def results_of(run: RunEntry, task: TaskColumn) -> list[Path]:
    """Return the outputs without which a cell shows no number."""
    return [*filter(None, [task.check]), run.selection, *run.scores]


def with_gaps(job: Tabulate, failures: Failures) -> Tabulate | None:
    """Return the table as it can be written now, or None if a cell is yet to be tried."""
    tasks, runs = {task.name: task for task in job.tasks}, []
    for run in job.runs:
        results = results_of(run, tasks[run.task])
        if all(path.is_file() for path in results):
            runs.append(run)
        elif failure := failures.behind(*results):
            runs.append(run.model_copy(update={"failure": failure.reason}))
        else:
            return None
    return Tabulate.model_validate(job.model_dump() | {"runs": runs, "provisional": True})
