"""Say which model to take, what score to expect of it, and how sure that choice is."""

from collections.abc import Sequence
from dataclasses import replace

from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.layout import series
from encoderlab.report.scored_runs import ScoredRun, distinct_titles
from encoderlab.scoring import paired_test, winner
from encoderlab.scoring.bootstrap import LEVEL
from encoderlab.text.wording import listed

NOTABLY_FASTER = 1.5  # times


def sentence(best: ScoredRun, score: Score, runs: Sequence[ScoredRun]) -> str:
    """Say whether to take `best`, which the table's name stands for, among its task's runs."""
    others = list({run.folder: run for run in runs if run.folder != best.folder}.values())
    names, figure = distinct_titles([best, *others]), _figure(best, score, others)
    title = names[best]
    if not others:
        return f"{title} is the only model, with {figure}."
    count = max(2, sum(run.entry.seq_len == best.entry.seq_len for run in runs))  # as in the table
    close = [x for x in others if paired_test.p_value(best.leading, x.leading, count) >= LEVEL]
    merits = {run: run.kind.merit({run.kind.metric: run.leading.value}) for run in [best, *others]}
    higher = [run for run in others if merits[run] > merits[best]]
    basis = "in cross-validation" if best.folds and best.split == "test" else "on dev"
    basis = basis if best.gold["dev"] else "on test"
    figure += "" if best.is_chosen_on_scored_rows else " on test"
    if better := [run for run in higher if run not in close]:
        rivals = listed([names[run] for run in better])
        return (
            f"{rivals} did better on {best.split} than {title}, by more than noise. Of the models "
            f"trained here, {title} is the best {basis}, with {figure}, so `predict` and `export` "
            "use it unless --model names another."
        )
    if higher:
        rivals = listed([names[run] for run in higher])
        rest = f"and within noise of {rivals}, which did better on {best.split}"
    elif close:
        rivals = listed([names[run] for run in close])
        rest = f"though {rivals} {'are' if close[1:] else 'is'} within noise of it"
    else:
        rest = "and ahead of every other model by more than noise"
    advice = f"Take {title}: it is the best {basis}, with {figure}, {rest}."
    return advice + _for_speed(best, {run: names[run] for run in close})


def _for_speed(best: ScoredRun, close: dict[ScoredRun, str]) -> str:
    """Name the fastest model that is within noise of the best, if the table has timed them."""
    if not best.speed:
        return ""
    gains = {x: x.speed.texts_per_second / best.speed.texts_per_second for x in close if x.speed}
    fastest = max(gains, key=gains.__getitem__, default=None)
    if not fastest or gains[fastest] < NOTABLY_FASTER:
        return ""
    return (
        f" For speed, take {close[fastest]}, which answers {gains[fastest]:.1f} times as many "
        f"texts a second: --model {fastest.entry.model}."
    )


def _figure(best: ScoredRun, plain: Score, others: list[ScoredRun]) -> str:
    """Return the score with its interval, corrected if its own rows have picked the model."""
    rivals = [run.leading for run in [best, *others] if not run.selection.elsewhere]
    score = plain
    if best.is_chosen_on_scored_rows and rivals[1:]:
        shift = winner.optimism(rivals, best.kind.selects_lowest)
        figures = [best.leading.value, *best.leading.interval()]
        least, most = best.leading.bounds
        value, low, high = (min(most, max(least, figure - shift)) for figure in figures)
        score = replace(plain, value=value, ci_low=low, ci_high=high)
    [printed, shown], [(_, [interval])] = series.values([plain, score]), series.intervals([score])
    note = f"; the table's {printed.text} flatters it, since the same rows picked it"
    note = note if printed.text != shown.text else ""
    return f"{best.kind.score_name} {shown.text} (95% interval {interval.text}{note})"
