"""Say what dev chose in each grid, for a caption."""

from collections.abc import Iterator, Sequence

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TaskColumn


def chosen_points(tasks: Sequence[TaskColumn], runs: Sequence[ScoredRun]) -> Iterator[str]:
    """Yield a sentence for each task on which more than the learning rate was searched."""
    for task in tasks:
        own = [run for run in runs if run.entry.task == task.name and run.selection.settings]
        if own and task.trained_on not in {other.name for other in tasks}:
            points = "; ".join(f"{run.entry.title} ({run.selection.described()})" for run in own)
            yield f"Chosen on the dev split of {task.title}: {points}"
