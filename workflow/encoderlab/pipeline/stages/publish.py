"""Putting what was pretrained under its plain name, for use without this pipeline."""

from encoderlab import files
from encoderlab.pipeline.stages.pretrain_jobs import Publish


def publish(job: Publish) -> None:
    for name in job.OUTPUTS:
        files.copy(job.source / name, job.folder / name)
