"""Say in one sentence which model to take, and how sure that is."""

from encoderlab.report.cells import Score
from encoderlab.report.layout import series
from encoderlab.report.layout.caption import listed
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.scoring.bootstrap import LEVEL


def is_worse(score: Score) -> bool:
    """Tell whether the paired test puts a score below the best."""
    return score.p_value is not None and score.p_value < LEVEL


def sentence(best: ScoredRun, scores: dict[ScoredRun, Score]) -> str:
    """Describe the run that is best on dev, given each run's score on the leading metric."""
    own, title = scores[best], best.entry.title
    [value], [(_, [interval])] = series.values([own]), series.intervals([own])
    figure = f"{best.kind.score_name} {value.text} (95% interval {interval.text})"
    others = {run.entry.title: score for run, score in scores.items() if run is not best}
    if not others:
        return f"{title} is the only model, with {figure}."
    top = [name for name, score in others.items() if score.p_value is None]
    close = [name for name, score in others.items() if not is_worse(score)]
    if is_worse(own):
        rest = f"but {listed(top or close)} did better on test by more than noise"
    elif own.p_value is not None:
        rest = f"and within noise of {listed(top or close)}, which did better on test"
    elif close:
        rest = f"though {listed(close)} {'are' if close[1:] else 'is'} within noise of it"
    else:
        rest = "and ahead of every other model by more than noise"
    return f"Take {title}: it is the best on dev, with {figure} on {best.split}, {rest}."
