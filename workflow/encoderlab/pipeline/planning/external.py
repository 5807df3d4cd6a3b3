"""Plan the cell of a system that ran elsewhere."""

from encoderlab.config.schema import Table
from encoderlab.errors import InputError
from encoderlab.external.reading_keys import ReadingKeys
from encoderlab.files import slug
from encoderlab.methods.base import AnswerFiles
from encoderlab.methods.predictions import answer_paths
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.data.tasks import TaskPlanner
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.stages.data.auditing import Audit
from encoderlab.pipeline.stages.grading import Grade, Register


def plan_external(
    tasks: TaskPlanner, locator: Locator, table: Table, task: str, name: str, files: AnswerFiles
) -> tuple[Register, list[Grade]]:
    """Return the job that records the run, and the grading of each seed's answers."""
    answers = {}
    for seed, path in answer_paths(files.path, table, task).items():
        try:
            answers[seed] = locator.locate([path], f"models.{name}.files")[0]
        except InputError as error:
            texts = f"{Audit.AREA}/{task}/test.jsonl"
            raise InputError(
                f"{error} `encoderlab run {texts}` writes the texts to answer."
            ) from None
    train, test = tasks.examples(task, "train"), tasks.examples(task, "test")
    register = Register(
        name=f"{task}/{slug(name)}",
        answers=answers,
        column=files.column,
        test=f"{test} {Grade.VERSION}",
        train=train,
        trained_on=tasks.trained_on(task) if task in tasks.further else None,
    )
    part = tasks.part(task, "test")
    [first, *others] = part.files
    grades = [
        Grade(
            name=f"{register.key}/seed{seed}",
            task=task,
            entry=ReadingKeys.of(tasks.entry(task)),
            selection=register.output,
            answers=file,
            column=files.column,
            train=train,
            test=test,
            ledger=part.ledger,
            source=None if others or first.beside or first.fields else first,
        )
        for seed, file in answers.items()
    ]
    return post(register), [post(grade) for grade in grades]
