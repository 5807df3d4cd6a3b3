"""Check a config's tasks against their kinds, and its models against their methods."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from encoderlab import kinds, methods
from encoderlab.config.further_tests import further_tasks
from encoderlab.config.schema import NO_DATA, PLACING_ROLES, Catalogue, Task
from encoderlab.config.validation import as_sentence, refuse, validate
from encoderlab.errors import InputError, nearest
from encoderlab.methods.base import Misfit

_READS_TESTED_ROWS = (
    "other models to read, whose folds keep no models",
    "of its own, or split the task once instead of into 'folds'",
)


def load_catalogue(config: Mapping[str, Any]) -> Catalogue:
    """Return the catalogue that a config describes, or raise an error that lists its mistakes."""
    return validate(config, methods.from_keys, _mistakes)


def runs_read(catalogue: Catalogue, model: str, task: str) -> list[tuple[str, str]]:
    """Return the model and the task of each run that a model reads for this task.

    A model that reads its own run on another task has none where that has the same training data.
    """
    tasks, needs = catalogue.tasks, methods.of(catalogue, model).needs
    found = ((run.model or model, run.task or task) for run in needs.runs)
    return [(x, own) for x, own in found if x != model or not tasks[own].trains_like(tasks[task])]


def all_runs_read(catalogue: Catalogue, model: str, task: str) -> list[tuple[str, str]]:
    """Return the runs that a model reads, each after those that it reads in turn."""
    read = runs_read(catalogue, model, task)
    return [x for run in read for x in [*all_runs_read(catalogue, *run), run]]


def with_members(catalogue: Catalogue, models: Sequence[str], task: str) -> list[str]:
    """Return these models, each after those whose runs on the same task it reads."""
    found = []
    for model in models:
        members = [x for x, other in runs_read(catalogue, model, task) if other == task]
        found += [*with_members(catalogue, members, task), model]
    return list(dict.fromkeys(found))


def check_table(catalogue: Catalogue, name: str) -> None:
    """Refuse a table in which a model has a setting that has no effect on one of the tasks.

    Only requested tables are checked, so that a mistake in one does not block the others.
    """
    table = catalogue.tables[name]
    further = further_tasks(catalogue) if table.split == "test" else {}
    tasks_by_model: dict[str, list[str]] = {}
    for task in (task for task in table.tasks if task not in catalogue.without):
        for model in with_members(catalogue, table.for_task(task).models, task):
            tasks_by_model.setdefault(model, []).append(task)
    tests = {
        model: {task: catalogue.tasks[task] for task in tasks}
        | {x: own.entry for x, own in further.items() if own.trained_on in tasks}
        for model, tasks in tasks_by_model.items()
    }
    tasks_by_misfit: dict[tuple[str, str, str], list[str]] = {}
    for model, entries in tests.items():
        for task, entry in entries.items():
            method = methods.of(catalogue, model, entry.kind)
            found = list(_misfits(catalogue, model, entry, task in further))
            reads_saved = entry.folds and not method.needs.runs_per_fold
            read = all_runs_read(catalogue, model, task) if reads_saved else []
            # Such a run's saved model has learned from the rows that each fold tests.
            if any(catalogue.tasks[other].has_rows_of(entry) for _, other in read):
                found.append(_READS_TESTED_ROWS)
            for misfit in found:
                tasks_by_misfit.setdefault((model, *misfit), []).append(f"'{task}'")
    refuse(
        f"tables.{name}: 'train_sizes' cannot stand beside tasks.{task}.shots. Remove one."
        for task in table.tasks
        if table.train_sizes and catalogue.tasks[task].shots
    )
    refuse(
        f"tables.{name}: '{model}' {mistake}."
        for model, tasks in tasks_by_model.items()
        for mistake in [
            *_unusable_other_tasks(catalogue, model, tasks),
            *methods.of(catalogue, model).table_mistakes(table, [*tests[model]]),
        ]
    )
    refuse(
        f"tables.{name}: '{model}' has {problem}, so it does not fit {', '.join(unfit)}. "
        f"Take one of them out of the table, or use a model {remedy}."
        for (model, problem, remedy), unfit in tasks_by_misfit.items()
    )


def _misfits(
    catalogue: Catalogue, model: str, task: Task, is_further: bool = False
) -> Iterator[Misfit]:
    kind, method = kinds.get(task.kind), methods.of(catalogue, model, task.kind)
    if method.method_name not in (own := kind.method_classes or methods.METHODS):
        remedy = f"of a method among {', '.join(own)}"
        yield f"'method: {method.method}', which {task.kind} lacks", remedy
    elif method.NEEDS_TRANSFORMER and catalogue.input_type(method.needs.encoder) != "transformer":
        yield "an encoder that gives no text a vector", "whose 'encoder' is a transformer"
    elif task.is_test_only and method.needs.labels and not (is_further or method.needs.answers):
        remedy = "with 'method: zero-shot', or name the task under another's 'also_test'"
        yield "to learn or choose, and there are only test rows", remedy
    else:
        yield from method.misfits(kind, task)


def _unusable_other_tasks(catalogue: Catalogue, model: str, tasks: Sequence[str]) -> Iterator[str]:
    """Yield what speaks against the runs that a model reads on other tasks than the table's."""
    method = methods.of(catalogue, model)
    keys = {getattr(method, x): x for x, own in method.naming_keys().items() if own == "tasks"}
    for other, task in ((run.model or model, run.task) for run in method.needs.runs if run.task):
        key = keys.get(task, "task")
        if not any((other, task) in runs_read(catalogue, model, own) for own in tasks):
            yield (
                f"has '{key}: {task}', and the table has no task with other training data. Add "
                f"one, or use a model without '{key}'"
            )
        entry = catalogue.tasks[task]
        for problem, remedy in _misfits(catalogue, other, entry):
            choice = f"Choose another {key} task, or use a model {remedy}"
            yield f"has '{key}: {task}' and {problem}. {choice}"


def _mistakes(catalogue: Catalogue) -> Iterator[str]:
    tasks = dict(catalogue.tasks)
    for name, (task, entry) in further_tasks(catalogue).items():
        key = name.removeprefix(f"{task}.")
        if (own := tasks[task].also_test[key]).columns or own.labels:
            tasks[f"{task}.also_test.{key}"] = entry
    places = [("tasks", name) for name in tasks] + [("models", name) for name in catalogue.models]
    for section, name in places:
        try:
            _check_task(tasks[name]) if section == "tasks" else _check_model(catalogue, name)
            declared = catalogue.tasks.get(name) if section == "tasks" else None
            if declared and declared.is_test_only and not kinds.get(declared.kind).may_be_test_only:
                raise ValueError(NO_DATA)
        except (ValueError, InputError) as mistake:
            yield f"{section}.{name}: {as_sentence(mistake)}"


def _check_task(task: Task) -> None:
    kind = kinds.get(task.kind)
    if task.metric not in (None, *kind.metrics):
        raise ValueError(
            f"'{task.metric}' is no metric of {task.kind}. {nearest(task.metric, kind.metrics)}"
        )
    task.forbid(set(kind.refused_keys), f"is of no use to 'kind: {task.kind}'")
    for name in kinds.KINDS:
        task.forbid(set(kinds.get(name).task_keys - kind.task_keys), f"needs 'kind: {name}'")
    roles, mapped = (
        {role for shape in kind.shapes for role in shape},
        task.columns.keys() - PLACING_ROLES,
    )
    if unknown := sorted(mapped - roles):
        others = {role for name in kinds.KINDS for s in kinds.get(name).shapes for role in s}
        remedy = (
            "Remove it, or set it to null"
            if unknown[0] in others
            else nearest(unknown[0], [*roles, *PLACING_ROLES])
        )
        raise ValueError(f"'{unknown[0]}' is no column of {task.kind}. {remedy}")
    if not any(mapped <= set(shape) for shape in kind.shapes):
        shapes = "; ".join(" and ".join(shape) for shape in kind.shapes)
        raise ValueError(f"'columns' mixes two forms of answer. Map one of these: {shapes}")


def _check_model(catalogue: Catalogue, name: str) -> None:
    methods.of(catalogue, name).check(catalogue)
    read = _models_read(catalogue, name)
    for other in read:
        if other == name:
            raise ValueError("the models that it reads lead back to it. Name others")
        if methods.of(catalogue, other).needs.answers:
            raise ValueError(f"'{other}' ran elsewhere, and has no answers on dev. Name another")
        read += [further for further in _models_read(catalogue, other) if further not in read]


def _models_read(catalogue: Catalogue, name: str) -> list[str]:
    runs = methods.of(catalogue, name).needs.runs
    return [run.model for run in runs if run.model and run.model in catalogue.models]
