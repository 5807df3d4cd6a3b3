"""Arrange a panel's figures in rows and columns, with one function for each layout."""

from encoderlab.report.formats.csv_rows import Costs, Score, overall_costs
from encoderlab.report.layout import series
from encoderlab.report.layout.grid import OURS, Body, Cell, Panel, Rows
from encoderlab.report.layout.series import Series

PUBLISHED = "(published)"  # names the row below a model's own


def models_down(panel: Panel) -> Body:
    """Give each model a row, and each metric of the one task a column."""
    [task] = (task.name for task in panel.tasks)
    printed, metrics = panel.spec.kind_of(task).printed_metrics(), panel.by_metric(task)
    ours = [one for metric in printed for one in _metric(panel, task, metric)]
    groups = {"": ours + _beside_metrics(panel, task)}
    if any(score.published is not None for score in panel.scores):
        theirs = [(title, series.published(metrics[metric])) for metric, title in printed.items()]
        groups = {OURS: groups[""], "Published": theirs}
    columns = [(group, title) for group, members in groups.items() for title, _ in members]
    figures = [cells for members in groups.values() for _, cells in members]
    return ["Model"], columns, _by_model(panel, figures)


def models_across(panel: Panel) -> Body:
    """Give each model a column, and each metric of each task a row."""
    blocks = []
    for task in panel.tasks:
        metrics, own = panel.by_metric(task.name), []
        for metric, title in panel.spec.kind_of(task.name).printed_metrics(briefly=True).items():
            own += _metric(panel, task.name, metric)
            if any(score.published is not None for score in metrics[metric]):
                own.append((f"{title}, published", series.published(metrics[metric])))
        blocks.append((task.title, own + _beside_metrics(panel, task.name)))
    if panel.averages:
        blocks.append(("Average", _average(panel, "Score")))
    rows = [
        (["" if at else name, title], figures)
        for name, block in blocks
        for at, (title, figures) in enumerate(block)
    ]
    return ["Task", "Metric"], [("", title) for title in panel.spec.titles.values()], rows


def tasks_across(panel: Panel) -> Body:
    """Give each model a row, and each task a column. Published figures get a row below ours."""
    spec, columns, figures, published = panel.spec, [], [], []
    for task in panel.tasks:
        kind, scores = spec.kind_of(task.name), panel.leading(task.name)
        clean = series.clean(scores, kind.selects_lowest)
        own = [(kind.score_name, series.values(scores, kind.selects_lowest)), *clean]
        columns += [(task.title, heading) for heading, _ in own]
        figures += [cells for _, cells in own]
        published += [series.published(scores), *([Cell("")] * len(scores) for _ in clean)]
    by_model = list(zip(*(panel.leading(task.name) for task in panel.tasks), strict=True))
    overall = _average(panel, "Average") if panel.averages else []
    overall += series.costs(spec.table, [overall_costs(spec, list(own)) for own in by_model])
    ours = _by_model(panel, figures + [cells for _, cells in overall])
    rows = []
    for row, of_model, *theirs in zip(ours, by_model, *published, strict=True):
        rows.append(row)
        if any(score.published is not None for score in of_model):
            rows.append(([PUBLISHED], theirs + [Cell("")] * len(overall)))
    return ["Model"], columns + [("", heading) for heading, _ in overall], rows


def replications(panel: Panel) -> Body:
    """Give each published figure a row, with ours beside it."""
    rows: Rows = []
    clean = [series.CLEAN] if series.clean(panel.scores) else []
    for task in panel.tasks:
        metrics = panel.spec.kind_of(task.name).metrics
        for at, score in enumerate(_replicated(panel, task.name)):
            names = ["" if at else task.title, panel.spec.titles[score.model]]
            names += [metrics[score.metric], score.source or series.ABSENT]
            [ours], [(_, interval)] = series.values([score]), series.intervals([score])
            unseen = series.values([score.without_seen_rows]) if clean else []
            theirs = [*series.published([score]), series.difference(score)]
            rows.append((names, [ours._replace(worse=False), *interval, *unseen, *theirs]))
    columns = [("", heading) for heading in (OURS, "95% CI", *clean, "Published", "Difference")]
    return ["Task", "Model", "Metric", "Source"], columns, rows


def _replicated(panel: Panel, task: str) -> list[Score]:
    """Return each model's scores that have a published figure, or else its leading one."""
    found = []
    for leading in panel.leading(task):
        own = [s for s in panel.scores if (s.task, s.model) == (task, leading.model)]
        found += [score for score in own if score.published is not None] or [leading]
    return found


def _by_model(panel: Panel, columns: list[list[Cell]]) -> Rows:
    rows = zip(panel.spec.titles.values(), *columns, strict=True)
    return [([title], cells) for title, *cells in rows]


def _metric(panel: Panel, task: str, metric: str) -> Series:
    """Return each model's value of a metric, plus its interval and clean value if it leads."""
    kind, scores = panel.spec.kind_of(task), panel.by_metric(task)[metric]
    figures = [(kind.metrics[metric], series.values(scores, metric in kind.lower_is_better))]
    if metric == kind.metric:
        figures += series.intervals(scores) + series.clean(scores, kind.selects_lowest)
    return figures


def _average(panel: Panel, heading: str) -> Series:
    scores = panel.averages
    return [(heading, series.values(scores)), *series.intervals(scores), *series.clean(scores)]


def _beside_metrics(panel: Panel, task: str) -> Series:
    """Return F1 on seen and unseen spans, and what each model costs."""
    slices = {"Seen": "seen_f1", "Unseen": "unseen_f1"} if panel.is_sliced(task) else {}
    figures = [(title, series.values(panel.by_metric(task)[x])) for title, x in slices.items()]
    costs = [Costs(s.minutes, s.parameters, s.texts_per_second) for s in panel.leading(task)]
    return figures + series.costs(panel.spec.table, costs)
