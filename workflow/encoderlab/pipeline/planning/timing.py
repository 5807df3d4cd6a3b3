"""Plan the job that counts a run's parameters and times its predictions."""

from pathlib import Path

from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.schema import Table
from encoderlab.pipeline.stages.selecting import Select


def plan_timing(
    table: Table, select: Select, checkpoint: Checkpoint | None, examples: Path
) -> Path | None:
    """Return the job's output, or None if the table shows neither. `examples` are dev's."""
    return None
