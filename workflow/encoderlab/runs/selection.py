"""Choose a point of a run's grid by the mean dev score over seeds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from encoderlab.config.recipes import described
from encoderlab.errors import InputError
from encoderlab.progress import say
from encoderlab.runs.results import Outcome, Point, PointScore, Selection
from encoderlab.scoring.metrics import selecting


def choose(name: str, outcomes: Sequence[Outcome]) -> Selection:
    """Choose the point and the best seed on dev. Of equal ones, the first wins."""
    means = mean_dev(outcomes)
    grid = [
        PointScore(
            learning_rate=own.learning_rate,
            settings=own.settings,
            dev_f1=means.get(point),
            stopped_after=len(own.epochs) if own.stopped else None,
        )
        for point, own in {outcome.point: outcome for outcome in outcomes}.items()
    ]
    if not means:
        rates = ", ".join(dict.fromkeys(f"{score.learning_rate:g}" for score in grid))
        raise InputError(
            f"{name}: training diverged at every learning rate ({rates}). "
            "Add a lower one to the recipe's 'learning_rates'."
        )
    if lost := [_named(score) for score in grid if score.dev_f1 is None]:
        say(f"{name}: training diverged at learning rate {', '.join(lost)}")
    winner = best_points(outcomes)[0]
    chosen = [outcome for outcome in outcomes if outcome.point == winner]
    best = max(chosen, key=lambda trial: trial.merit(trial.dev))
    return Selection(
        learning_rate=best.learning_rate,
        settings=best.settings,
        best_seed=best.seed,
        rates=[score for score in grid if score.settings == best.settings],
        grid=grid if best.settings else [],
        trials=list(outcomes),
    )


def mean_dev(outcomes: Iterable[Outcome]) -> dict[Point, float]:
    """Return the mean dev score over seeds, for each point at which none diverged."""
    by_point = defaultdict(list)
    for outcome in outcomes:
        by_point[outcome.point].append(outcome)
    return {
        point: fmean(selecting(trial.dev) for trial in trials)
        for point, trials in by_point.items()
        if not any(trial.diverged for trial in trials)
    }


def best_points(outcomes: Iterable[Outcome]) -> list[Point]:
    """Return the points from best to worst on dev. Of equal ones, the earlier wins."""
    means = mean_dev(outcomes := [own for own in outcomes if not own.stopped])
    sign = 1 if any(outcome.lower_is_better for outcome in outcomes) else -1
    return sorted(means, key=lambda point: sign * means[point])


def best_point_of_each_fold(outcomes: Sequence[Outcome]) -> list[Point]:
    """Return the point that each fold's own dev rows choose, since others' are among its test."""
    return [
        best_points(
            own if own.diverged else own.model_copy(update={"dev": own.folds[number]})
            for own in outcomes
        )[0]
        for number in range(max(len(outcome.folds) for outcome in outcomes))
    ]


def _named(score: PointScore) -> str:
    others = f" ({described(score.settings)})" if score.settings else ""
    return f"{score.learning_rate:g}{others}"
