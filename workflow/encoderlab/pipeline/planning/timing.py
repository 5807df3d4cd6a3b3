"""Plan the job that counts a run's parameters and times its predictions."""

from pathlib import Path

from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.schema import Table
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.pipeline.stages.timing import Time
from encoderlab.pipeline.stages.training import Train


def plan_timing(
    table: Table, select: Select, checkpoint: Checkpoint | None, examples: Path
) -> Path | None:
    """Return the job's output, or None if the table shows neither. `examples` are dev's."""
    if not {"parameters", "speed"}.intersection(table.shown):
        return None
    job = Time(
        name=select.name,
        selection=select.output,
        examples=examples if "speed" in table.shown else None,
        checkpoint=checkpoint,
        is_network=isinstance(select.trials[0], Train),
    )
    return post(job).output
