"""Find the task name under which a task's training data, and so its trials, are kept.

A job's folder starts with a task's name, and later hashes hold that folder. Tasks that train on
the same data therefore share their jobs by planning them under one name.
"""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any

from encoderlab.config.schema import Catalogue, Task
from encoderlab.pipeline.job import folder_name
from encoderlab.pipeline.stages.preparing import Split
from encoderlab.runs.results import PROVENANCE, RUNS, RunProvenance

# These keys leave train and dev as they are. A trial's own hash holds its metric and its length.
_BESIDE_THE_DATA = {"title", "note", "also_test", "metric", "seq_len"}


def same_training_data(one: Task, other: Task) -> bool:
    """Tell whether two tasks prepare train and dev from the same files in the same way."""
    return one.train == other.train and _preparing_keys(one) == _preparing_keys(other)


def owner(catalogue: Catalogue, task: str, training_split: Callable[[str], Split]) -> str:
    """Return the name that holds a task's training. `training_split` plans train under a name.

    Results that exist decide, so that adding, removing or reordering tasks trains nothing again.
    Without any, it is the first task of the config that has the same data.
    """
    own = training_split(task)
    if own.folder.is_dir():
        return task
    part, entry = own.name.rpartition("/")[2], catalogue.tasks[task]
    for name in _earlier_owners(task):
        has_work = any(Path(Split.AREA).glob(f"{glob.escape(name)}/{part}-*"))
        if not has_work or training_split(name).folder.is_dir():  # Runs outlast results/work.
            return name
    alike = [name for name, other in catalogue.tasks.items() if same_training_data(entry, other)]
    names = [*alike, *(x for name in alike if name != task for x in _earlier_owners(name))]
    return next((name for name in names if training_split(name).folder.is_dir()), alike[0])


def _preparing_keys(task: Task) -> dict[str, Any]:
    free = _BESIDE_THE_DATA | ({"test"} if task.dev_from == "train" else set())
    # The order of `labels` numbers a file's tags.
    return task.model_dump(exclude=free) | {"labels": list((task.labels or {}).items())}


def _earlier_owners(task: str) -> list[str]:
    """Return the names under which a task's stored runs were trained, the latest first."""
    paths = sorted(Path(RUNS, folder_name(task)).glob(f"*/{PROVENANCE}"))
    trials = [RunProvenance.read(path).trials[0] for path in paths]
    latest = sorted(trials, key=lambda trial: trial.finished, reverse=True)
    return list(dict.fromkeys(trial.job.partition("/")[0] for trial in latest))
