"""Say how many of a model's answers can be accepted unread, and above which confidence."""

from itertools import accumulate

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.report.scored_runs import ScoredRun

PRECISION = 0.95

Answers = list[tuple[float, bool]]  # each one's confidence, and whether it is right


def sentence(run: ScoredRun) -> str | None:
    """Choose the threshold on dev, and say what it gives on test. A score has no confidence."""
    if run.split != "test":
        return None
    by_id = {split: _answers(run, split) for split in SPLITS[1:]}
    choosing = list(by_id["dev"])
    if run.folds:  # Its dev rows are among the tested ones, so at most half choose, and no other.
        choosing = choosing[:: 2 if len(choosing) > 0.6 * len(by_id["test"]) else 1]
        for key in choosing:
            del by_id["test"][key]
    dev, test = [by_id["dev"][key] for key in choosing], list(by_id["test"].values())
    if not dev:
        return None
    wanted = f"{PRECISION:.0%} precision"
    if (level := threshold(dev)) is None:
        return f"Dev shows no confidence from which answers have {wanted}, so read them all."
    rows = "the other rows" if run.folds else "test"
    kept = [is_right for confidence, is_right in test if confidence >= level]
    taken = f"{len(kept):,} of {len(test):,} answers ({len(kept) / len(test):.0%})"
    checked = f", of which {sum(kept) / len(kept):.1%} are right" if kept else ""
    return (
        f"For {wanted}, dev says to accept answers unread from a confidence of {level:g}. "
        f"On {rows} that takes {taken}{checked}."
    )


def threshold(answers: Answers) -> float | None:
    """Return the lowest confidence from which precision is a standard error above its target.

    Without that margin, the lowest one that just reaches it would usually miss on new rows.
    """
    ranked = sorted(answers, reverse=True)
    right = list(accumulate(is_right for _, is_right in ranked))
    counts = {confidence: count for count, (confidence, _) in enumerate(ranked, 1)}
    variance = PRECISION * (1 - PRECISION)
    levels = (x for x, n in counts.items() if right[n - 1] / n >= PRECISION + (variance / n) ** 0.5)
    return min(levels, default=None)


def _answers(run: ScoredRun, split: SplitName) -> dict[str, tuple[float, bool]]:
    pairs = zip(run.gold[split], run.predictions(split, run.selection.best_seed), strict=True)
    return {
        gold.id: (found.confidence, run.kind.error(gold, found) is None)
        for gold, found in pairs
        if found.confidence is not None
    }
