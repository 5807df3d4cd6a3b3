"""Arrange a table's scores in grids, as the studies print them, without any markup."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Literal, NamedTuple

from encoderlab.data.findings import Finding
from encoderlab.report.caption import caption, sizes_caption
from encoderlab.report.cautions import titled
from encoderlab.report.cells import Score
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec
from encoderlab.scoring.bootstrap import LEVEL

ABSENT, FAILED = "–", "failed"

Rank = Literal["best", "second"] | None


class Cell(NamedTuple):
    text: str
    rank: Rank = None
    spread: str | None = None
    worse: bool = False  # than the best, by more than noise


class Grid(NamedTuple):
    label: str
    caption: str
    stubs: list[str]  # headings of the columns of names
    columns: list[tuple[str, str]]  # the group and heading of each column of figures
    rows: list[tuple[list[str], list[Cell]]]
    findings: Sequence[Finding] = ()

    def full_caption(self, ascii_quotes: bool = False) -> str:
        """Return the caption, followed by what weakens this grid's numbers."""
        cautions = " ".join(finding.sentence(ascii_quotes) for finding in self.findings)
        return f"{self.caption} Caution: {cautions}" if cautions else self.caption

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Return each group of columns with the number of columns in it."""
        return [(name, len(list(run))) for name, run in groupby(name for name, _ in self.columns)]


_Body = tuple[list[str], list[tuple[str, str]], list[tuple[list[str], list[Cell]]]]  # as in Grid
_Metrics = dict[str, list[Score]]  # each model's score by metric; the first metric selects
_Series = list[tuple[str, list[Cell]]]  # headings, each with one cell for each model


def grids(
    spec: TableSpec, scores: list[Score], runs: list[ScoredRun], findings: list[Finding]
) -> Iterator[Grid]:
    """Yield a grid per length, and per task too unless the layout is `models-across`."""
    across, table = spec.table.layout == "models-across", spec.table
    if table.layout == "sizes":
        rows = [([t.title], [Cell(f"{size:,}") for size in t.sizes().values()]) for t in spec.tasks]
        columns = [("", split.capitalize()) for split in spec.tasks[0].splits]
        yield Grid(spec.name, sizes_caption(spec), ["Data set"], columns, rows)
        return
    task_groups = [table.tasks] if across else [[task] for task in table.tasks]
    for tasks, seq_len in product(task_groups, table.seq_lens):
        lengths = {task.name: task.seq_len or seq_len for task in spec.tasks if task.name in tasks}
        is_fixed = all(task.seq_len for task in spec.tasks if task.name in tasks)
        if is_fixed and seq_len != table.seq_lens[0]:
            continue
        part = [score for score in scores if score.seq_len == lengths.get(score.task)]
        label = [spec.name]
        label += tasks if len(tasks) < len(table.tasks) else []
        label += [f"len{seq_len}"] if len(table.seq_lens) > 1 and not is_fixed else []
        sliced = any(_slices(_by_metric(part, task)) for task in tasks)
        own = [run for run in runs if run.entry.seq_len == lengths.get(run.entry.task)]
        found = [f for f in findings if f.task in tasks and f.seq_len in (None, lengths[f.task])]
        body = _across(spec, part) if across else _down(spec, part)
        cautions = titled(spec, found) if across else found
        yield Grid("-".join(label), caption(spec, tasks, seq_len, own, sliced), *body, cautions)


def ranks(values: list[str], lower_is_better: bool = False) -> list[Rank]:
    """Mark the best and second values. The printed digits decide, so equal figures tie."""
    order = sorted(set(map(float, values)), reverse=not lower_is_better)
    marks: dict[float, Rank] = dict(zip(order, ("best", "second"), strict=False))
    return [marks.get(float(value)) if len(values) > 1 else None for value in values]


def _down(spec: TableSpec, scores: list[Score]) -> _Body:
    kind, metrics = spec.kind_of(scores[0].task), _by_metric(scores, scores[0].task)
    ours = []
    for metric, title in kind.printed_metrics().items():
        ours += _series(metrics, metric, title, metric in kind.lower_is_better)
    groups = {"": ours + _slices(metrics) + _cost(spec, metrics)}
    if any(score.published is not None for score in scores):
        theirs = [
            (title, _published(metrics[metric])) for metric, title in kind.printed_metrics().items()
        ]
        groups = {"This run": groups[""], "Published": theirs}
    columns = [(group, title) for group, members in groups.items() for title, _ in members]
    figures = zip(*(column for members in groups.values() for _, column in members), strict=True)
    rows = [([title], list(row)) for title, row in zip(_titles(spec), figures, strict=True)]
    return ["Model"], columns, rows


def _across(spec: TableSpec, scores: list[Score]) -> _Body:
    rows = []
    for task in spec.tasks:
        kind, metrics = spec.kind_of(task.name), _by_metric(scores, task.name)
        series = []
        for metric in kind.printed_metrics(briefly=True):
            series += _series(metrics, metric, kind.metrics[metric], metric in kind.lower_is_better)
            if any(score.published is not None for score in metrics[metric]):
                series.append((f"{kind.metrics[metric]}, published", _published(metrics[metric])))
        for at, (title, figures) in enumerate(series + _slices(metrics) + _cost(spec, metrics)):
            rows.append((["" if at else task.title, title], figures))
    return ["Task", "Metric"], [("", title) for title in _titles(spec)], rows


def _titles(spec: TableSpec) -> list[str]:
    return list({run.model: run.title for run in spec.runs}.values())


def _by_metric(scores: list[Score], task: str) -> _Metrics:
    own = [score for score in scores if score.task == task]
    return {first.metric: [s for s in own if s.metric == first.metric] for first in own}


def _series(metrics: _Metrics, metric: str, title: str, lower_is_better: bool = False) -> _Series:
    """Return each model's value of a metric, plus its 95% interval for the primary metric."""
    scores = metrics[metric]
    marks = iter(ranks([f"{s.value:.2f}" for s in scores if not s.failure], lower_is_better))
    series = [(title, [Cell(FAILED) if s.failure else _cell(s, next(marks)) for s in scores])]
    if metric == next(iter(metrics)):
        intervals = (ABSENT if s.failure else f"{s.ci_low:.1f}–{s.ci_high:.1f}" for s in scores)
        series.append(("95% CI", list(map(Cell, intervals))))
    return series


def _cell(score: Score, rank: Rank) -> Cell:
    spread = None if score.std is None else f"{score.std:.2f}"
    worse = score.p_value is not None and score.p_value < LEVEL
    return Cell(f"{score.value:.2f}", rank, spread, worse)


def _slices(metrics: _Metrics) -> _Series:
    """Return F1 on seen and unseen spans if there are both, since one alone would repeat F1."""
    if not metrics.keys() >= {"seen_f1", "unseen_f1"}:
        return []
    return _series(metrics, "seen_f1", "Seen") + _series(metrics, "unseen_f1", "Unseen")


def _cost(spec: TableSpec, metrics: _Metrics) -> _Series:
    minutes = [score.minutes for score in next(iter(metrics.values()))]
    texts = (ABSENT if m is None else f"{m:.1f}" if m >= 0.1 else "<0.1" for m in minutes)
    return [("Minutes", list(map(Cell, texts)))] if spec.table.cost else []


def _published(scores: list[Score]) -> list[Cell]:
    return [
        Cell(ABSENT if s.published is None else f"{s.published:.2f}{'†' if s.quoted else ''}")
        for s in scores
    ]
