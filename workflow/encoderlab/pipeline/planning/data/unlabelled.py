"""Plan the jobs that give a model its task's texts without answers."""

from pathlib import Path

from encoderlab.config.schema import FILE_KEYS, FileKeys, SplitName
from encoderlab.data.labelling import LabellingSettings
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.data.tasks import TaskPlanner
from encoderlab.pipeline.stages.data.unlabelled import GatherUnlabelled, SiftUnlabelled
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.training import Trial
from encoderlab.text.preparation import Preparation

_INPUT_ROLES = ("text", "text_pair", "tokens", "question", "context", "group")


def gathered(tasks: TaskPlanner, name: str) -> Path:
    """Return the file with all of a task's unlabelled texts."""
    task = tasks.entry(name)
    job = GatherUnlabelled(
        name=name,
        files=tasks.locator.locate(task.unlabelled or [], f"tasks.{name}.unlabelled"),
        columns={role: column for role, column in task.columns.items() if role in _INPUT_ROLES},
        kind=task.kind,
        gold=LabellingSettings.of(task),
        preparation=Preparation(clean=task.clean, boilerplate=task.boilerplate or [], trim=True),
        file_keys=FileKeys(
            **task.model_dump(include={*FILE_KEYS} if task.starts_unlabelled else set())
        ),
        rows=None if task.names else tasks.part(name, "train").ledger.rows,
    )
    return post(job).output


def sifted(tasks: TaskPlanner, name: str, by_own_splits: bool = True) -> Path:
    """Return the file with those of them that are unlike every text on which it is scored.

    Without `by_own_splits`, only its further test sets count.
    """
    further = [x for x, own in tasks.further.items() if own.trained_on == name]
    splits: list[SplitName] = ["dev", "test"] if by_own_splits else []
    has_groups = "group" in tasks.entry(name).columns
    job = SiftUnlabelled(
        name=name,
        texts=gathered(tasks, name),
        train=tasks.examples(name, "train"),
        scored=[tasks.examples(name, x) for x in splits]
        + [tasks.examples(x, "test") for x in further],
        grouped=[tasks.part(name, x).ledger.examples for x in splits if has_groups],
    )
    return post(job).output


def encoded(tasks: TaskPlanner, name: str, trial: Trial) -> Encode | None:
    """Plan the vectors of all those texts, if the trial is a probe on a frozen encoder."""
    if not (trial.checkpoint and trial.encoder_use.probe) or trial.encoder_use.tuned:
        return None
    job = Encode(
        name=f"{name}/unlabelled",
        examples=gathered(tasks, name),
        checkpoint=trial.checkpoint,
        reading=trial.reading,
        precision=trial.schedule.precision,
        per_text=trial.encoder_use.per_text,
        probe=True,
    )
    return post(job)
