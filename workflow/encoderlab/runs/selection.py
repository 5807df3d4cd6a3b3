"""Choosing a run's learning rate by the mean dev score over seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.methods import baseline
from encoderlab.models.configs import NetworkConfig
from encoderlab.pipeline.stages.model_jobs import (
    DESCRIPTION,
    DEV_PREDICTIONS,
    Checkpoint,
    GridJob,
    Retrain,
    Select,
    Train,
)
from encoderlab.progress import say
from encoderlab.runs.results import (
    RateScore,
    RunProvenance,
    Selection,
    TrialResult,
    model_folder,
    save_preparation,
)
from encoderlab.scoring.counts import selecting
from encoderlab.scoring.outcomes import Outcome, best_rates, mean_dev


def select(job: Select) -> None:
    _train_missing(job)
    results = [TrialResult.read(trial.output) for trial in job.trials]
    selection = choose(job.name, [result.outcome for result in results])
    for trial, result in zip(job.trials, results, strict=True):
        if result.outcome.learning_rate == selection.learning_rate:
            folder = model_folder(job.folder, trial.seed)
            files.link(trial.folder / DEV_PREDICTIONS, folder.with_name(DEV_PREDICTIONS))
            for path in trial.model_files():
                files.link(path, folder / path.name)
            if isinstance(trial, Train) and trial.checkpoint and trial.checkpoint.folder:
                _point_at(trial.checkpoint, folder / DESCRIPTION)
    save_preparation(job.folder, job.preparation, job.trials[0].train)
    RunProvenance(
        settings=_settings(job, selection), trials=[result.provenance for result in results]
    ).write(job.folder / "provenance.json")
    selection.write(job.output)


def retrain(job: Retrain) -> None:
    files.write_lines(job.output, _train_missing(job))


def choose(name: str, outcomes: Sequence[Outcome]) -> Selection:
    """Of equal rates and seeds, the first wins."""
    rates, means = dict.fromkeys(o.learning_rate for o in outcomes), mean_dev(outcomes)
    lost = ", ".join(f"{rate:g}" for rate in rates if rate not in means)
    if not means:
        raise InputError(
            f"{name}: training diverged at every learning rate ({lost}). "
            "Add a lower one to the recipe's 'learning_rates'."
        )
    if lost:
        say(f"{name}: training diverged at learning rate {lost}")
    winner = best_rates(outcomes)[0]
    chosen = [outcome for outcome in outcomes if outcome.learning_rate == winner]
    return Selection(
        learning_rate=winner,
        best_seed=max(chosen, key=lambda trial: selecting(trial.dev)).seed,
        rates=[RateScore(learning_rate=rate, dev_f1=means.get(rate)) for rate in rates],
        trials=list(outcomes),
    )


def _settings(job: Select, selection: Selection) -> dict[str, Any]:
    shared = {"input", "vectors", "reading", "layers", "schedule"}
    return job.trials[0].model_dump(mode="json", include=shared) | {
        "learning_rates": [rate.learning_rate for rate in selection.rates],
        "seeds": [trial.seed for trial in selection.chosen],
    }


def _point_at(checkpoint: Checkpoint, description: Path) -> None:
    """A user's encoder may have moved since the trial ran."""
    NetworkConfig.read(description).model_copy(update={"checkpoint": checkpoint}).write(description)


def _train_missing(job: GridJob) -> list[str]:
    """On other hardware a trial may score otherwise than before, and another may then win."""
    trained = []
    while trial := next(iter(job.missing_models()), None):
        say(f"{trial.name}: it wins and its model is missing, so it is trained again")
        if isinstance(trial, Train):
            from encoderlab.methods.neural import train  # selection itself needs no torch

            train(trial)
        else:
            baseline.memorise(trial)
        trained.append(trial.key)
    return trained
