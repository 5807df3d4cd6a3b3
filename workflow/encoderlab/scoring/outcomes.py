"""Record how a trial did on dev, and rank the learning rates of a grid by it."""

from collections import defaultdict
from collections.abc import Iterable
from operator import not_
from statistics import fmean
from typing import Annotated

from pydantic import Field

from encoderlab.files import Record
from encoderlab.scoring.metrics import Scores, selecting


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
    lower_is_better: Annotated[bool, Field(exclude_if=not_)] = False

    def merit(self, scores: Scores) -> float:
        """Return the score that selects, with its sign turned if lower is better."""
        return -selecting(scores) if self.lower_is_better else selecting(scores)


def mean_dev(outcomes: Iterable[Outcome]) -> dict[float | None, float]:
    """Return the mean dev score over seeds, for each learning rate at which none diverged."""
    by_rate = defaultdict(list)
    for outcome in outcomes:
        by_rate[outcome.learning_rate].append(outcome)
    return {
        rate: fmean(selecting(trial.dev) for trial in trials)
        for rate, trials in by_rate.items()
        if not any(trial.diverged for trial in trials)
    }


def best_rates(outcomes: Iterable[Outcome]) -> list[float | None]:
    """Return the learning rates from best to worst on dev. Of equal ones, the earlier wins."""
    means = mean_dev(outcomes := list(outcomes))
    sign = 1 if any(outcome.lower_is_better for outcome in outcomes) else -1
    return sorted(means, key=lambda rate: sign * means[rate])
