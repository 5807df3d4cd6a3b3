"""A second name for a long training's outputs.

Snakemake deletes the outputs of a job that SLURM ends in its last second, or queues again.
"""

from pathlib import Path

from encoderlab import files
from encoderlab.pipeline.job import RESUME_STATE, Job


def conclude(job: Job) -> None:
    """After the outputs are written. They then take the place of the checkpoint."""
    files.remove(_folder(job))
    for name in job.OUTPUTS:
        files.link(job.folder / name, _folder(job) / name)
    files.write_lines(_folder(job) / "fingerprint", [job.fingerprint()])
    (job.folder / RESUME_STATE).unlink(missing_ok=True)


def recover(job: Job) -> bool:
    """Whether the job had finished on the same inputs, and has its outputs back."""
    mark = _folder(job) / "fingerprint"
    if job.is_finished() or not mark.is_file() or mark.read_text().strip() != job.fingerprint():
        return False
    for name in reversed(job.OUTPUTS):  # the first says that the job is done
        files.link(_folder(job) / name, job.folder / name)
    return True


def _folder(job: Job) -> Path:
    return job.folder / ".kept"
