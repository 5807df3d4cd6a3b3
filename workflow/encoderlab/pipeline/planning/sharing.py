"""Find the names under which jobs are kept that several tasks or models share.

A job's folder starts with a task's name, and later hashes hold that folder. Tasks that train on
the same data therefore share their jobs by planning them under one name.
"""

import glob
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from encoderlab.config.schema import Catalogue
from encoderlab.pipeline.job import folder_name
from encoderlab.pipeline.stages.data.preparing import Split
from encoderlab.pipeline.stages.training import Trial
from encoderlab.runs.results import PROVENANCE, RUNS, RunProvenance


def owner(catalogue: Catalogue, task: str, training_split: Callable[[str], Split]) -> str:
    """Return the name that holds a task's training. `training_split` plans train under a name.

    Results that exist decide, so that adding, removing or reordering tasks trains nothing again.
    Without any, it is the config's first task with the same data, preferring those in tables.
    """
    own = training_split(task)
    if own.folder.is_dir():
        return task
    part, entry = own.name.rpartition("/")[2], catalogue.tasks[task]
    for name in _earlier_owners(task):
        has_work = any(Path(Split.AREA).glob(f"{glob.escape(name)}/{part}-*"))
        if not has_work or training_split(name).folder.is_dir():  # Runs outlast results/work.
            return name
    alike = [name for name, other in catalogue.tasks.items() if entry.trains_like(other)]
    listed = {name for table in catalogue.tables.values() for name in table.tasks}
    alike.sort(key=lambda name: name not in listed)
    names = [*alike, *(x for name in alike if name != task for x in _earlier_owners(name))]
    return next((name for name in names if training_split(name).folder.is_dir()), alike[0])


def as_plain_trial(trial: Trial, plain_name: str) -> Trial:
    """Name a trial for the model that has trained the same already, or else `plain_name`.

    On its first task a model is the plain one, whose trials it therefore uses.
    """
    if trial.folder.is_dir():
        return trial
    task = trial.folder.parent
    found = sorted(task.glob(f"*-{trial.digest}"))
    name = f"{task.name}/{found[0].name.rpartition('-')[0]}" if found else plain_name
    return trial.changed(name=name)


def plain_model(catalogue: Catalogue, model: str) -> str:
    """Return the first model that is this one without `first`, or else this one."""
    entry = catalogue.models[model]
    unset = {key: None for key, section in entry.naming_keys().items() if section == "tasks"}
    keys = entry.model_dump(exclude={"title"}) | unset
    same = (x for x, own in catalogue.models.items() if own.model_dump(exclude={"title"}) == keys)
    return next(same, model)


def _earlier_owners(task: str) -> list[str]:
    """Return the names under which a task's stored runs were trained, the latest first."""
    paths = sorted(Path(RUNS, folder_name(task)).glob(f"*/{PROVENANCE}"))
    trials = []
    for path in paths:
        with suppress(ValueError):  # a damaged run that no table needs must stop none
            trials.append(RunProvenance.read(path).trials[0])
    latest = sorted(trials, key=lambda trial: trial.finished, reverse=True)
    return list(dict.fromkeys(trial.job.partition("/")[0] for trial in latest))
