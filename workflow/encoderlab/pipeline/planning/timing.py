"""Plan the job that counts a run's parameters and times its predictions."""

from pathlib import Path

from encoderlab.config.schema import Table
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.runs import PlannedRun
from encoderlab.pipeline.stages.timing import Time


def plan_timing(table: Table, run: PlannedRun, examples: Path) -> Path | None:
    """Return the job's output, or None if the table shows neither. `examples` are dev's."""
    if not {"parameters", "speed"}.intersection(table.shown):
        return None
    job = Time(
        name=run.trained.name,
        selection=run.trained.output,
        examples=examples if "speed" in table.shown else None,
        checkpoint=run.checkpoint,
        member_checkpoints=[member.checkpoint for member in run.members if member.checkpoint],
        is_network=run.has_network,
    )
    return post(job).output
