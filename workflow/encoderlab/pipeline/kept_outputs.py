"""Hard-link finished outputs, so that they survive if Snakemake deletes them.

Snakemake deletes the outputs of a job that SLURM ends in its last second, or queues again.
"""

from pathlib import Path

from encoderlab import files
from encoderlab.pipeline.job import RESUME_STATE, Job


def conclude(job: Job) -> None:
    """Hard-link the outputs of a training that has just finished, and delete its checkpoint."""
    discard(job)
    for name in job.OUTPUTS:
        files.link(job.folder / name, _folder(job) / name)
    files.write_lines(_folder(job) / "fingerprint", [job.fingerprint()])
    (job.folder / RESUME_STATE).unlink(missing_ok=True)


def recover(job: Job) -> bool:
    """Put back the outputs of a job that finished on the same inputs, and return True if so."""
    mark = _folder(job) / "fingerprint"
    if job.is_finished() or not mark.is_file() or mark.read_text().strip() != job.fingerprint():
        return False
    for name in reversed(job.OUTPUTS):  # the first says that the job is done
        files.link(_folder(job) / name, job.folder / name)
    return True


def discard(job: Job) -> None:
    """Delete the links, so that the job does its work again the next time that it runs."""
    files.remove(_folder(job))


def _folder(job: Job) -> Path:
    return job.folder / ".kept"
