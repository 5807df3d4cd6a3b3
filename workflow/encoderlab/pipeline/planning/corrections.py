"""Which results of an earlier release are still right, and which get a new folder.

That shows only in the files of a checkpoint or a task, so it is judged where such a result
exists, by `encoderlab.upgrading`. The old folder always stays as it is.
"""

from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from encoderlab import files
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import RESUME_STATE, Job, ReadsCheckpoint
from encoderlab.pipeline.stages.preparing import Split
from encoderlab.pipeline.stages.selecting import Select

SIGNATURE = "conventions.txt"  # in the folder of a job that no earlier release has worked in

J = TypeVar("J", bound=Job)


def sign(job: Job) -> None:
    """Mark a job's folder before the job starts."""
    if isinstance(job, ReadsCheckpoint | Select):
        files.write_lines(job.folder / SIGNATURE, ["Follows its encoder's own conventions."])


def current(job: J) -> J:
    """Return the job, or its twin in a new folder if an earlier release misread its checkpoint.

    A Hub model's files are not there when it is first planned, so they cannot name the folder.
    """
    twin = _twin(job)
    is_wrong = twin.output.is_file() or (_is_old(job) and _verdict("misread_checkpoint", job))
    return twin if is_wrong else job


def keeps_its_cut(split: Split) -> bool:
    """Whether a split that was made without repairs needs none."""
    return _verdict("needs_repair", split) is False


def read_whole_texts(run: Select, test: Path | None) -> bool:
    """Whether an earlier release has worked on a classifier's run, and cut none of its texts."""
    jobs = [job for job in [run, *run.trials] if _is_old(job)]
    is_right = jobs and all(current(job) is job for job in jobs)
    return bool(is_right) and _verdict("cut_a_text", run, test) is False


def _twin(job: J) -> J:
    """A run's twin is that of its trials' twins. It matters where only the run was kept."""
    fields = {name: getattr(job, name) for name in type(job).model_fields}
    if isinstance(job, Select):
        trials = [_twin(t) if isinstance(t, ReadsCheckpoint) else t for t in job.trials]
        return job if trials == job.trials else job.model_validate(fields | {"trials": trials})
    return job.model_validate(fields | {"corrected": True})


def _is_old(job: Job) -> bool:
    has_results = job.output.is_file() or (job.folder / RESUME_STATE).is_file()
    return has_results and not (job.folder / SIGNATURE).is_file()


def _verdict(question: str, job: Job, *more: object) -> bool | None:
    """Return None while the files that would tell are missing.

    The answer is remembered, since reaching it may read a task or import transformers.
    """
    memo = job_store.STATE / "corrections" / question / job.RULE / job.key
    if not memo.is_file():
        if (
            answer := resolve_name(f"encoderlab.pipeline.planning.old_results:{question}")(
                job, *more
            )
        ) is None:
            return None
        files.write_lines(memo, [str(bool(answer))], durable=False)
    return memo.read_text().strip() != "False"
