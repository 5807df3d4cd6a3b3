"""Say how many of a model's answers can be accepted unread, and above which confidence."""

from itertools import accumulate

from encoderlab.config.schema import SplitName
from encoderlab.report.scored_runs import ScoredRun

PRECISION = 0.95
FEWEST_ACCEPTED = 20  # on dev; of fewer, not even one may be wrong

Answers = list[tuple[float, bool]]  # each one's confidence, and whether it is right


def sentence(run: ScoredRun) -> str | None:
    """Choose the threshold on dev, and say what it gives on test. A score has no confidence."""
    if run.split != "test" or not (dev := _answers(run, "dev")):
        return None
    wanted = f"{PRECISION:.0%} precision"
    if (level := threshold(dev)) is None:
        rows = f"{FEWEST_ACCEPTED} or more dev rows"
        return f"No confidence gives {wanted} on {rows}, so read every answer."
    test = _answers(run, "test")
    kept = [is_right for confidence, is_right in test if confidence >= level]
    checked = f", of which {sum(kept) / len(kept):.1%} are right" if kept else ""
    return (
        f"For {wanted}, dev says to accept answers unread from a confidence of {level:g}. On test "
        f"that takes {len(kept):,} of {len(test):,} answers ({len(kept) / len(test):.0%}){checked}."
    )


def threshold(answers: Answers) -> float | None:
    """Return the lowest confidence from which enough answers are right, if there is one."""
    ranked = sorted(answers, reverse=True)
    right = list(accumulate(is_right for _, is_right in ranked))
    counts = {confidence: count for count, (confidence, _) in enumerate(ranked, 1)}
    levels = (
        x for x, n in counts.items() if n >= FEWEST_ACCEPTED and right[n - 1] >= PRECISION * n
    )
    return min(levels, default=None)


def _answers(run: ScoredRun, split: SplitName) -> Answers:
    pairs = zip(run.gold[split], run.predictions(split, run.selection.best_seed), strict=True)
    return [
        (found.confidence, run.kind.error(gold, found) is None)
        for gold, found in pairs
        if found.confidence is not None
    ]
