"""List the answers that a run got most wrong, for the report."""

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.examples import Example, SavedPrediction


def worst_errors(run: ScoredRun) -> list[tuple[Example, SavedPrediction]]:
    """Return the best seed's wrong predictions with their gold, the most confident first."""
    predictions = run.predictions(run.split, run.selection.best_seed)
    pairs = zip(run.gold[run.split], predictions, strict=True)
    wrong = [(gold, predicted) for gold, predicted in pairs if gold.answer != predicted.answer]
    return sorted(wrong, key=lambda pair: -(pair[1].confidence or 0))
