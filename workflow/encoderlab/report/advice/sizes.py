"""Follow a model's score over the table's `train_sizes`, to say whether more labels would help."""

from typing import NamedTuple

from encoderlab.report.scored_runs import ScoredRun, smaller_run
from encoderlab.scoring import bootstrap, paired_test


class Curve(NamedTuple):
    model: str
    points: dict[int, bootstrap.Estimate]  # by the number of training rows; the table's is last


def curve(run: ScoredRun) -> Curve:
    """Return the run's scores by size. Sizes that failed, or are no subset, are left out."""
    rows = len(run.gold["train"])
    if run.folds:  # Each scored row is in one fold's test, and some are in one's dev.
        rows = round(rows - (rows - run.picked + len(run.gold["dev"])) / run.folds)
    runs = {
        own.train_size: smaller_run(run, own)
        for own in run.entry.smaller
        if own.train_size < rows and all(path.is_file() for path in [own.selection, *own.scores])
    } | {rows: run}
    return Curve(run.entry.model, {size: own.leading for size, own in runs.items()})


def sentence(run: ScoredRun, found: Curve) -> str | None:
    """Compare all rows with the size nearest to half of them, by the paired test."""
    *smaller, whole = found.points
    if not smaller:
        return None
    half = min(smaller, key=lambda rows: abs(rows - whole / 2))
    before, after = found.points[half], found.points[whole]
    [p_value, _] = paired_test.p_values([before, after], run.kind.selects_lowest)
    change = (
        f"from {half:,} to {whole:,} training rows, {run.entry.title}'s "
        f"{run.kind.score_name} went from {before.value:.4g} to {after.value:.4g}"
    )
    if p_value is not None and p_value < bootstrap.LEVEL:
        return f"More labels will probably help: {change}, a gain beyond noise."
    return f"More labels may help little: {change}, which is no gain beyond noise."
