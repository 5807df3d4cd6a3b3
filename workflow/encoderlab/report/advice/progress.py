"""Keep a table whose data has changed, and say whether its new winner is better than the old.

The two tables' own scores do not say so, since corrected answers raise the score of any model.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from encoderlab import files
from encoderlab.files import Record
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import FORMATS, TableSpec
from encoderlab.runs.results import PREDICTIONS
from encoderlab.scoring import bootstrap, paired_test
from encoderlab.text.examples import Example, SavedPrediction

EARLIER, LATEST = Path("results/earlier"), Path("results/work/latest")
FEWEST_ROWS = 10
_WINNERS = "winners.jsonl"


class Winner(Record):
    task: str
    kind: str
    title: str
    data: list[str]  # the checksum of each split
    predictions: list[Path]  # of each seed
    texts: list[str]  # a hash of each tested text


def keep_if_data_changed(spec: TableSpec) -> None:
    """Move the copy of the last table to results/earlier, if it was scored on other rows."""
    latest, tasks = LATEST / spec.name, {task.name for task in spec.tasks}
    winners = _winners(latest) if spec.table.split == "test" else []
    if any(x.task in tasks and x.data != _data(spec, x.task) for x in winners):
        (EARLIER / spec.name).mkdir(parents=True, exist_ok=True)
        latest.rename(EARLIER / spec.name / str(max(_numbers(spec), default=0) + 1))


def remember(spec: TableSpec, winners: Iterable[ScoredRun]) -> None:
    """Copy a table that has just been written, since the next run deletes it before all else."""
    if spec.table.split != "test" or any(run.failure for run in spec.runs):
        return
    for suffix in FORMATS:
        files.copy(spec.path(suffix), LATEST / spec.name / spec.path(suffix).name)
    records = (
        Winner(
            task=run.entry.task,
            kind=type(run.kind).__name__,
            title=run.entry.title,
            data=_data(spec, run.entry.task),
            predictions=[path.with_name(PREDICTIONS) for path in run.entry.scores],
            texts=list(map(_hashed, run.gold["test"])),
        )
        for run in winners
    )
    Winner.write_all(LATEST / spec.name / _WINNERS, records)


def sentence(best: ScoredRun) -> str | None:
    """Compare a task's winner with the last one that had other data, if there is one."""
    spec, task, kind = best.spec, best.entry.task, best.kind
    folders = [EARLIER / spec.name / str(number) for number in sorted(_numbers(spec))[::-1]]
    earlier = ((x, own) for x in folders for own in _winners(x) if own.task == task)
    folder, old = next(
        ((x, own) for x, own in earlier if own.data != _data(spec, task)), (None, None)
    )
    if not old or best.split != "test" or old.kind != type(kind).__name__:
        return None
    start = f"The data has changed since the table that is kept in {folder}."
    gold, theirs = best.gold["test"], {text: at for at, text in enumerate(old.texts)}
    shared = {at: theirs[x] for at, x in enumerate(map(_hashed, gold)) if x in theirs}
    if len(shared) < FEWEST_ROWS or not all(map(Path.is_file, old.predictions)):
        return f"{start} Too few rows were held out from both winners to compare them."
    rows, answers = [gold[at] for at in shared], map(SavedPrediction.read_all, old.predictions)
    before = [kind.measures(rows, [own[at] for at in shared.values()]) for own in answers]
    metric = kind.metric if kind.metric in before[0] else kind.default_metric
    groups = best.groups("test")
    then, now = bootstrap.estimates(
        [[own[metric] for own in before], best.measures("test", [*shared])[metric]],
        groups=[groups[at] for at in shared],
    )
    if paired_test.p_value(now, then, 2) >= bootstrap.LEVEL:
        verdict = "no difference beyond noise"
    else:
        is_better = (now.value < then.value) == (metric in kind.lower_is_better)
        verdict = f"a {'gain' if is_better else 'loss'} beyond noise"
    return (
        f"{start} On the {len(rows):,} rows that both held out, and against today's answers, its "
        f"winner {old.title} has {kind.metrics[metric]} {then.value:.4g} and today's "
        f"{best.entry.title} has {now.value:.4g}, which is {verdict}."
    )


def _numbers(spec: TableSpec) -> list[int]:
    return [int(path.name) for path in (EARLIER / spec.name).glob("*") if path.name.isdigit()]


def _winners(folder: Path) -> list[Winner]:
    return Winner.read_all(folder / _WINNERS) if (folder / _WINNERS).is_file() else []


def _data(spec: TableSpec, task: str) -> list[str]:
    splits = next(own.splits for own in spec.tasks if own.name == task)
    return [files.sha256(path) for path in splits.values()]


def _hashed(example: Example) -> str:
    return hashlib.sha256(example.whole_text.encode()).hexdigest()[:16]
