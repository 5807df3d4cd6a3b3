"""List the answers that a run got most wrong, for the report."""

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.examples import Example, SavedPrediction


def worst_errors(run: ScoredRun) -> list[tuple[Example, SavedPrediction]]:
    """Return the best seed's wrong predictions with their gold, the worst first."""
    predictions = run.predictions(run.split, run.selection.best_seed)
    pairs = zip(run.gold[run.split], predictions, strict=True)
    wrong = [(size, pair) for pair in pairs if (size := run.kind.error(*pair)) is not None]
    return [pair for _, pair in sorted(wrong, key=lambda found: -found[0])]
