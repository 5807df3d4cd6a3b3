"""Plan the job that picks a task's next texts to label."""

from contextlib import suppress
from pathlib import Path

from encoderlab import kinds, methods
from encoderlab.errors import InputError
from encoderlab.inference.model_location import locate
from encoderlab.methods.probe import Probe
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.data import unlabelled
from encoderlab.pipeline.planning.pretraining.pretrained import PretrainedPlanner
from encoderlab.pipeline.planning.runs import Cell, RunPlanner
from encoderlab.pipeline.stages.data.picking import Pick
from encoderlab.pipeline.stages.training import Trial


def plan_pick(pretrained: PretrainedPlanner, table: str, task: str, count: int, seed: int) -> Pick:
    """A probe picks where a whole text has one answer, and else the table's best model so far."""
    tasks, entry = pretrained.tasks, pretrained.tasks.entry(task)
    if "reviewed" in kinds.get(entry.kind).refused_keys:
        raise InputError(
            f"`pick` does not serve 'kind: {entry.kind}'. Add rows to the task's files."
        )
    if not entry.reviewed:
        raise InputError(
            f"tasks.{task} has no folder for its sheets. Give it 'reviewed: {task}-reviewed'."
        )
    probe, model = None, None
    if kinds.get(entry.kind).token_level:
        with suppress(InputError):  # Without a model, all texts are drawn at random.
            model = locate(Path(table), task).model
    else:
        probe = _probe(pretrained, table, task)
    # Folds keep a picked row apart from its scored twins. With fixed splits, it may have none.
    texts = unlabelled.sifted(tasks, task, by_own_splits=not entry.folds)
    job = Pick(
        name=task,
        texts=texts,
        train=tasks.examples(task, "train"),
        offered=sorted(tasks.sheets(task).texts),
        held_out=sorted(tasks.sheets(task).drawn if entry.folds else []),
        count=count,
        seed=seed,
        probe=probe,
        vectors=unlabelled.encoded(tasks, task, probe) if probe else None,
        model=model,
    )
    return post(job)


def _probe(pretrained: PretrainedPlanner, name: str, task: str) -> Trial:
    """Return a probe on one of the table's encoders, by preference one whose vectors are there."""
    catalogue, entry = pretrained.catalogue, pretrained.tasks.entry(task)
    table, kind = catalogue.tables[name], kinds.get(entry.kind)
    every = {model: methods.of(catalogue, model) for model in table.for_task(task).models}
    usable = [
        x for x, own in every.items() if catalogue.input_type(own.needs.encoder) == "transformer"
    ]
    if not usable:
        raise InputError(f"tables.{name} has no transformer to pick with. Add a 'method: probe'.")
    model = min(usable, key=lambda x: (every[x].needs.labels, not every[x].encoder_use(kind).probe))
    keys = every[model].model_dump(include=Probe.model_fields.keys() - {"method", "title"})
    alone = table.model_copy(update={"split": "dev", "seeds": table.seeds[:1]})
    cell, probe = Cell(alone, task, model, entry.lengths(table)[0]), Probe(method="probe", **keys)
    return RunPlanner(pretrained, cell, probe).plan().trained.trials[0]
