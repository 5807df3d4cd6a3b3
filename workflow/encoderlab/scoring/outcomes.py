"""How a trial did on dev, and how the learning rates of a grid compare."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from encoderlab.files import Record
from encoderlab.scoring.counts import Scores, selecting


class Epoch(Record):
    loss: float
    dev: Scores


class Outcome(Record):
    learning_rate: float | None
    seed: int
    diverged: bool = False
    best_epoch: int | None = None
    dev: Scores = {}
    epochs: list[Epoch] = []


def mean_dev(outcomes: Iterable[Outcome]) -> dict[float | None, float]:
    """The mean over seeds of each learning rate at which no seed diverged."""
    by_rate = defaultdict(list)
    for outcome in outcomes:
        by_rate[outcome.learning_rate].append(outcome)
    return {
        rate: fmean(selecting(trial.dev) for trial in trials)
        for rate, trials in by_rate.items()
        if not any(trial.diverged for trial in trials)
    }


def best_rates(outcomes: Iterable[Outcome]) -> list[float | None]:
    """The best first. Of equal rates, the earlier wins."""
    means = mean_dev(outcomes)
    return sorted(means, key=lambda rate: -means[rate])
