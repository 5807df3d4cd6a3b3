"""Choosing a run's learning rate by the mean dev score over seeds."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.models.description import DESCRIPTION, WEIGHTS, Network
from encoderlab.plan.model_jobs import MODEL, Checkpoint, Memorise, Select, Train
from encoderlab.progress import say
from encoderlab.scoring.counts import selecting
from encoderlab.training import baseline
from encoderlab.training.results import (
    Outcome,
    Provenance,
    RateScore,
    Selection,
    TrialResult,
    model_folder,
)


class RunProvenance(Record):
    settings: dict[str, Any]
    trials: list[Provenance]


def select(job: Select) -> None:
    results = [TrialResult.read(trial.output) for trial in job.trials]
    selection = choose(job.name, [result.outcome for result in results])
    for trial, result in zip(job.trials, results, strict=True):
        if result.outcome.learning_rate == selection.learning_rate:
            for name in _model_files(trial):
                files.copy(trial.folder / MODEL / name, model_folder(job.folder, trial.seed) / name)
            if isinstance(trial, Train) and trial.checkpoint and trial.checkpoint.folder:
                _point_at(trial.checkpoint, model_folder(job.folder, trial.seed) / DESCRIPTION)
    settings = job.trials[0].model_dump(mode="json", include={"reading", "layers", "schedule"})
    RunProvenance(settings=settings, trials=[result.provenance for result in results]).write(
        job.folder / "provenance.json"
    )
    selection.write(job.output)


def choose(name: str, outcomes: Sequence[Outcome]) -> Selection:
    """Of equal rates and seeds, the first wins."""
    by_rate = defaultdict(list)
    for outcome in outcomes:
        by_rate[outcome.learning_rate].append(outcome)
    means = {
        rate: fmean(selecting(trial.dev) for trial in trials)
        for rate, trials in by_rate.items()
        if not any(trial.diverged for trial in trials)
    }
    lost = ", ".join(f"{rate:g}" for rate in by_rate if rate not in means)
    if not means:
        raise InputError(
            f"{name}: training diverged at every learning rate ({lost}). "
            "Add a lower one to the recipe's 'learning_rates'."
        )
    if lost:
        say(f"{name}: training diverged at learning rate {lost}")
    winner = max(means, key=means.__getitem__)
    return Selection(
        learning_rate=winner,
        best_seed=max(by_rate[winner], key=lambda trial: selecting(trial.dev)).seed,
        rates=[RateScore(learning_rate=rate, dev_f1=means.get(rate)) for rate in by_rate],
        trials=list(outcomes),
    )


def _point_at(checkpoint: Checkpoint, description: Path) -> None:
    """A user's encoder may have moved since the trial ran."""
    Network.read(description).model_copy(update={"checkpoint": checkpoint}).write(description)


def _model_files(trial: Train | Memorise) -> list[str]:
    """The files of a trial's model, which is trained again if they were deleted."""
    is_lookup = isinstance(trial, Memorise) and trial.reading.kind == "spans"
    names = [DESCRIPTION] if is_lookup else [WEIGHTS, DESCRIPTION]
    if not all((trial.folder / MODEL / name).is_file() for name in names):
        say(f"{trial.name}: its model is missing, so it is trained again")
        if isinstance(trial, Train):
            from encoderlab.training.trial import train  # selection itself needs no torch

            train(trial)
        else:
            baseline.memorise(trial)
    return names
