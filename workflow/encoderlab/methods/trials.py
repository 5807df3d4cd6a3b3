"""List a model's trials, for the pipeline and for `encoderlab.train` alike."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from encoderlab import kinds
from encoderlab.config import recipes
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Catalogue, Overflow, Table, Task
from encoderlab.methods.base import Method
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.runs.results import AtPoint


def list_trials(
    method: Method, catalogue: Catalogue, table: Table, task: Task, seq_len: int, **encoder: Any
) -> list[TrialSettings]:
    """Return a trial for each point of the model's grid with each of the table's seeds.

    `encoder` gives their `checkpoint` or `vectors`. A trial's name shows only its rate and its
    seed, so that a trial keeps its folder in any grid.
    """
    grid, metric = method.grid(catalogue, table), kinds.chosen_metric(task)
    return [
        TrialSettings(
            name=f"lr{rate:g}-seed{seed}" if rate else f"seed{seed}",
            reading=reading_of(method, catalogue, table, task, seq_len, schedule.overflow),
            seed=seed,
            metric=metric,
            schedule=schedule,
            learning_rate=rate,
            input=catalogue.input_type(method.needs.encoder),
            classes=method.classes(task),
            **encoder,
        )
        for schedule, rate, seed in product(grid.schedules, grid.rates, sorted(table.seeds))
    ]


def reading_of(
    method: Method,
    catalogue: Catalogue,
    table: Table,
    task: Task,
    seq_len: int | None,
    overflow: Overflow | None = None,
) -> InputSettings:
    """Return how a model is given a task's texts, by default at the first point of its grid."""
    overflow = overflow or method.grid(catalogue, table).schedules[0].overflow
    own = method.reading(table, seq_len, overflow)
    input_type = catalogue.input_type(method.needs.encoder)
    return kinds.get(task.kind).input_settings(task, input_type, **own)


def points(trials: Sequence[TrialSettings]) -> list[AtPoint]:
    """Return each trial's place in the grid. A trial does not know which keys are searched."""
    searched = recipes.differences([trial.schedule for trial in trials])
    return [
        AtPoint(learning_rate=trial.learning_rate, settings=settings)
        for trial, settings in zip(trials, searched, strict=True)
    ]
