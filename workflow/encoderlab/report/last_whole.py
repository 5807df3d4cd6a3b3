"""A copy of the last whole table, made before one with a gap takes its place."""

import csv

from encoderlab import files
from encoderlab.pipeline.stages.table_jobs import FAILURE, Tabulate


def keep_last_whole(job: Tabulate) -> None:
    """Copy the table on disk, with its plots, unless that has a gap itself."""
    if _has_gap(job):
        return
    if not (suffixes := [suffix for suffix in job.OUTPUTS if job.path(suffix).is_file()]):
        return
    kept = job.last_whole
    for path in [kept.plots, *map(kept.path, job.OUTPUTS)]:
        files.remove(path)
    for suffix in suffixes:
        files.copy(job.path(suffix), kept.path(suffix))
    for plot in job.plots.glob("*.pdf"):
        files.copy(plot, kept.plots / plot.name)


def _has_gap(job: Tabulate) -> bool:
    """Without its CSV, a table counts as whole only if no copy could be overwritten."""
    if not job.path("csv").is_file():
        return job.last_whole.path("csv").is_file()
    with job.path("csv").open(encoding="utf-8", errors="replace", newline="") as file:
        return FAILURE in next(csv.reader(file), [])
