"""Say what dev chose in each grid and whose models a further test set tests, for a caption."""

from collections.abc import Iterator, Sequence

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec, TaskColumn


def chosen_points(tasks: Sequence[TaskColumn], runs: Sequence[ScoredRun]) -> Iterator[str]:
    """Yield a sentence for each task on which more than the learning rate was searched."""
    for task in tasks:
        own = [run for run in runs if run.entry.task == task.name and run.selection.settings]
        if own and task.trained_on not in {other.name for other in tasks}:
            points = "; ".join(f"{run.entry.title} ({run.selection.described()})" for run in own)
            yield f"Chosen on the dev split of {task.title}: {points}"


def further_tests(spec: TableSpec, tasks: Sequence[TaskColumn]) -> Iterator[str]:
    """Yield a sentence for each task whose models are tested on some of these further sets."""
    for source in spec.tasks:
        if titles := [task.title for task in tasks if task.trained_on == source.name]:
            yield f"{', '.join(titles)}: the models that were trained and chosen on {source.title}"
