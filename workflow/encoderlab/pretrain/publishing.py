"""Putting what was pretrained under its plain name, for use without this pipeline."""

from encoderlab import files
from encoderlab.plan.data_jobs import PublishVectors


def publish_vectors(job: PublishVectors) -> None:
    files.copy(job.vectors, job.output)
