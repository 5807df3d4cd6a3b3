"""Find in a task's entry what its models must do to a text before they answer it."""

from encoderlab.config.schema import Task
from encoderlab.text.preparation import Preparation


def preparation_of(task: Task) -> Preparation:
    """Return the record that is saved beside each of the task's models."""
    return Preparation(clean=task.clean, boilerplate=task.boilerplate or [])
