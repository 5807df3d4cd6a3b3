"""Trace an output back to the jobs that must still run for it, and to those that have failed."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from encoderlab.pipeline import job_store
from encoderlab.pipeline.invocation import failure_messages
from encoderlab.pipeline.job import Job
from encoderlab.pipeline.planning.planner import Planner
from encoderlab.pipeline.stages.data.checking import Check
from encoderlab.pipeline.stages.downloading import Fetch, FetchCorpus, FetchEncoder, Refetch


def prerequisites(job: Job, planner: Planner) -> list[Path]:
    """Return what a job waits for without reading it: its task's check, and repeated downloads."""
    return [*planner.gates(job), *(job_store.post(other).output for other in refetches(job))]


def refetches(job: Job) -> list[Refetch]:
    """Return the jobs that bring back the deleted downloads which this job reads."""
    areas = {Path(stage.AREA) for stage in (Fetch, FetchCorpus, FetchEncoder)}
    records = [path for path in job.needs() if areas & set(path.parents) and path.is_file()]
    return [
        Refetch(name=fetch.name, fetch=fetch)
        for fetch in map(job_store.writer_of, dict.fromkeys(records))
        if isinstance(fetch, Fetch | FetchCorpus | FetchEncoder) and not fetch.has_files()
    ]


class Failure(NamedTuple):
    message: str
    log: Path
    reason: str  # the message, shortened for a caption
    prefix: str  # that names the failed job, if it is known


class Backlog:
    """A backlog finds the unfinished jobs behind outputs, and traces each file only once."""

    def __init__(self, planner: Planner, failed_logs: Mapping[Path, Path] | None = None) -> None:
        self.planner = planner
        self.failed_logs = failed_logs or {}  # the log of each failed job, by each of its outputs
        self._traced = cache(self._trace)

    def jobs(self, *outputs: Path) -> dict[Path, Job]:
        """Return the jobs that must run before these outputs can be read, by their first output."""
        return {first: job for path in outputs for first, job in self._traced(path).items()}

    def first_failure(self, *outputs: Path) -> Failure | None:
        """Return the first failure that keeps any of these outputs from being written."""
        jobs = self.jobs(*outputs)
        failed = next((path for path in [*jobs, *outputs] if path in self.failed_logs), None)
        if failed is None:
            return None
        log = self.failed_logs[failed]
        message = failure_messages.message_in(log)
        for job in jobs.values():
            # The check of a task knows more about a failed split than that split's own job does.
            if isinstance(job, Check) and failed in self.jobs(*job.needs()):
                message = job.empty_split_message() or message
        prefix = f"{jobs[failed].name}: " if failed in jobs else ""
        reason = failure_messages.shortened(message.removeprefix(prefix))
        return Failure(message, log, reason, prefix)

    def _trace(self, path: Path) -> dict[Path, Job]:
        """Return the job that writes this output and those behind it, unless it is finished."""
        job = job_store.writer_of(path)
        if job is None or (path.exists() and not job.is_stale()):
            return {}
        return {job.output: job} | self.jobs(*prerequisites(job, self.planner), *job.needs())
