"""Putting what was pretrained under its plain name, for use without this pipeline."""

from encoderlab import files
from encoderlab.plan.keys import RESUME_STATE
from encoderlab.plan.pretrain_jobs import Publish


def publish(job: Publish) -> None:
    for name in job.OUTPUTS:
        files.copy(job.source / name, job.folder / name)
    # Kept until now, because a job that SLURM ends in its last second loses its outputs.
    (job.source / RESUME_STATE).unlink(missing_ok=True)
