"""Choose a run's learning rate by the mean dev score over seeds."""

from collections.abc import Sequence

from encoderlab.errors import InputError
from encoderlab.progress import say
from encoderlab.runs.results import RateScore, Selection
from encoderlab.scoring.outcomes import Outcome, best_rates, mean_dev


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
