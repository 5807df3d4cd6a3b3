"""A table's report: one page that needs no other file."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from encoderlab.data.findings import Finding
from encoderlab.report import html
from encoderlab.report.layout import Grid
from encoderlab.report.plots import Plot
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec, TaskColumn
from encoderlab.text.examples import Example, SavedPrediction

ERRORS_SHOWN = 10
LABELS_SHOWN = 200


class LabelRow(NamedTuple):
    label: str
    gold: int
    scores: list[float | None]  # F1 of each run, as the mean over seeds


class Errors(NamedTuple):
    wrong: int
    worst: list[tuple[Example, SavedPrediction]]


class Section(NamedTuple):
    task: TaskColumn
    runs: dict[str, ScoredRun]  # by title; a model without a length comes once
    plots: list[Plot]
    labels: list[LabelRow]
    errors: dict[str, Errors]


def render(
    spec: TableSpec,
    grids: list[Grid],
    runs: list[ScoredRun],
    plots: dict[str, list[Plot]],
    findings: list[Finding],
) -> str:
    sections = [
        _section(
            task, [graded for graded in runs if graded.run.task == task.name], plots[task.name]
        )
        for task in spec.tasks
        if task.name in plots
    ]
    return html.render(
        "report.html",
        spec=spec,
        findings=findings,
        grids=grids,
        sections=sections,
        base64=lambda content: b64encode(content).decode(),
    )


def _section(task: TaskColumn, runs: list[ScoredRun], plots: list[Plot]) -> Section:
    named: dict[str, ScoredRun] = {}
    for graded in {(graded.run.model, graded.folder): graded for graded in runs}.values():
        run = graded.run
        lengths = len({other.folder for other in runs if other.run.model == run.model})
        title = run.title + f", length {run.seq_len}" * (lengths > 1)
        named[f"{title} ({run.model})" if title in named else title] = graded
    errors = {title: _errors(graded) for title, graded in named.items()}
    return Section(task, named, plots, list(_labels(list(named.values()))), errors)


def _labels(runs: list[ScoredRun]) -> Iterator[LabelRow]:
    gold, sizes = runs[0].gold, {}
    scores: list[defaultdict[str, list[float]]] = [defaultdict(list) for _ in runs]
    for graded, own in zip(runs, scores, strict=True):
        for seed in graded.seeds:
            found = graded.predictions(gold.shown, seed)
            for label, counts in gold.kind.counts_by_label(
                gold.examples[gold.shown], found
            ).items():
                own[label].append(counts.f1)
                sizes[label] = counts.gold
    for label in sorted(sizes, key=lambda label: (-sizes[label], label))[:LABELS_SHOWN]:
        means = [fmean(own[label]) if own[label] else None for own in scores]
        yield LabelRow(label, sizes[label], means)


def _errors(graded: ScoredRun) -> Errors:
    """The surer a wrong answer, the worse. Some will be errors of the gold."""
    wrong = [(example, found) for example, found in graded.best if example.answer != found.answer]
    return Errors(len(wrong), sorted(wrong, key=lambda pair: -pair[1].confidence)[:ERRORS_SHOWN])
