"""Choose a run's learning rate by the mean dev score over seeds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from encoderlab.errors import InputError
from encoderlab.progress import say
from encoderlab.runs.results import Outcome, RateScore, Selection
from encoderlab.scoring.metrics import selecting


def choose(name: str, outcomes: Sequence[Outcome]) -> Selection:
    """Choose the learning rate and the best seed on dev. Of equal ones, the first wins."""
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
        best_seed=max(chosen, key=lambda trial: trial.merit(trial.dev)).seed,
        rates=[RateScore(learning_rate=rate, dev_f1=means.get(rate)) for rate in rates],
        trials=list(outcomes),
    )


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
