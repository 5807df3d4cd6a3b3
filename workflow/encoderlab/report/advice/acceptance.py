"""Say how many of a model's answers can be accepted unread, and above which confidence."""

from collections.abc import Sequence

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.scoring.threshold import Thresholds

PRECISION = 0.95
RISK = 0.1  # that a threshold is given although it lacks that precision
_GOAL = f"{PRECISION:.0%} precision"


def sentence(run: ScoredRun, models: int) -> str | None:
    """Find the threshold on the tested rows, or return None if their answers have no confidence.

    Dev has chosen the model, its epoch and its temperature, so it would promise too much. The
    bound allows for the search among thresholds, so no rows are kept back to check the result.
    `models` counts those that this one was chosen from.
    """
    if run.split != "test":
        return None
    gold, seed, rivals = run.gold["test"], run.selection.best_seed, 1
    if run.folds:
        # The tested rows have chosen too. So the seed is not the one that they prefer, and the
        # risk is shared among all the models that they could have chosen.
        seed, rivals = run.seeds[0], models
    groups = run.groups("test")
    predictions = run.predictions("test", seed)
    answers = [
        (
            found.confidence * (found.familiar is not False),
            run.kind.error(example, found) is None,
            group,
        )
        for example, found, group in zip(gold, predictions, groups, strict=True)
        if found.confidence is not None
    ]
    if not answers:
        return None
    confidences, are_right, own_groups = zip(*answers, strict=True)
    screens = predictions[0].familiar is not None
    return verdict(confidences, are_right, own_groups, RISK / rivals, bool(run.folds), screens)


def verdict(
    confidences: Sequence[float],
    are_right: Sequence[bool],
    groups: Sequence[int],
    risk: float = RISK,
    has_folds: bool = False,
    screens: bool = False,
) -> str:
    """Give the threshold that these answers support, or say what it would take to get one.

    If the model `screens` its texts, its answers to unfamiliar ones have the confidence 0 here.
    """
    thresholds, count = Thresholds.of(confidences, are_right, groups), len(confidences)
    rows = f"{count:,} {'labelled' if has_folds else 'test'} rows"
    if (distinct := len(set(groups))) < count:
        rows += f" in {distinct:,} groups"
    if (level := thresholds.lowest(PRECISION, risk)) is not None:
        level = max(level, min(filter(None, confidences), default=0))
        share = sum(confidence >= level for confidence in confidences) / count
        condition = " if they are `familiar`" if screens else ""
        text = (
            f"Accept answers unread from a confidence of {level:g}{condition}, which takes "
            f"{share:.0%} of the {rows}. Those rows show, with {1 - RISK:.0%} certainty, that at "
            f"least {PRECISION:.0%} of such answers are right. That holds only for texts like the "
            "labelled ones."
        )
        caveat = (
            " It was measured on the folds' models. The model that predicts is trained on all "
            "rows, and its confidences may differ a little."
        )
        return text + caveat if has_folds else text
    more = "more such rows" + (", in new groups" if distinct < count else "")
    if needed := thresholds.answers_needed(PRECISION, risk):
        return (
            f"Read them all: {rows} are too few to show {_GOAL} at any confidence. If further "
            f"answers are as good as these, it takes about {float(f'{needed - count:.2g}'):,.0f} "
            f"{more}."
        )
    if thresholds.rule_out(PRECISION, RISK):
        return (
            f"Read them all: on the {rows}, even the surest tenth of the answers falls short of "
            f"{_GOAL}. Testing more rows is unlikely to help; it takes a better model."
        )
    return (
        f"Read them all: {rows} are too few to tell whether any answers reach {_GOAL}. It would "
        f"take at least {count:,} {more}, and perhaps a better model."
    )
