"""Answer the questions that follow a table: which model to take, and what to do about errors."""

from collections.abc import Iterator
from typing import NamedTuple

from encoderlab.report.advice import acceptance, model_choice, progress, sizes, suspects
from encoderlab.report.advice.sizes import Curve
from encoderlab.report.advice.suspects import Suspect
from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec, TaskColumn

PAIRS_SHOWN = 10


class Confusion(NamedTuple):
    gold: str
    predicted: str
    errors: int
    total: int  # examples or tokens of the gold class


class Advice(NamedTuple):
    """Advice is about one task and, unless it says otherwise, the model that `predict` takes."""

    task: TaskColumn
    run: ScoredRun
    choice: str
    progress: str | None
    acceptance: str | None
    more_labels: str | None
    curves: list[Curve]
    confusions: list[Confusion]
    suspects: list[Suspect]


def advice(spec: TableSpec, runs: list[ScoredRun], scores: list[Score]) -> Iterator[Advice]:
    """Yield the advice on each task that has a trained model of its own."""
    for task in spec.tasks:
        own = [run for run in runs if run.entry.task == task.name]
        trained = [run for run in own if not run.selection.elsewhere]
        if task.trained_on or not trained:
            continue
        best = max(trained, key=lambda run: run.merit)
        leading = {
            run: score
            for run in own
            for score in scores
            if (score.task, score.metric) == (task.name, run.kind.metric)
            and (score.model, score.seq_len) == (run.entry.model, run.entry.seq_len)
        }
        alike = [run for run in own if run.entry.seq_len == best.entry.seq_len]
        curves = {run: sizes.curve(run) for run in alike if run.entry.smaller}
        learns = best.entry.recipe or not best.kind.searches  # unlike BM25
        judges = [run for run in trained if not leading[run].is_worse] or [best]
        yield Advice(
            task,
            best,
            model_choice.sentence(best, leading[best], own),
            progress.sentence(best),
            acceptance.sentence(best, len({run.folder for run in trained})),
            sizes.sentence(best, curves[best]) if best in curves and learns else None,
            list(curves.values()),
            _confusions(best),
            suspects.find(judges) if best.kind.lists_suspects else [],
        )


def _confusions(run: ScoredRun) -> list[Confusion]:
    gold, found = run.gold[run.split], run.predictions(run.split, run.selection.best_seed)
    counts = run.kind.counts_by_label(gold, found)
    pairs = sorted(run.kind.confusions(gold, found).items(), key=lambda item: (-item[1], item[0]))
    return [Confusion(*pair, errors, counts[pair[0]].gold) for pair, errors in pairs[:PAIRS_SHOWN]]
