"""Render a table's report, an HTML page that needs no other file."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from encoderlab.report import html
from encoderlab.report.advice import Advice
from encoderlab.report.layout.grid import ResultGrid
from encoderlab.report.merged_cautions import Caution
from encoderlab.report.plots import Plot
from encoderlab.report.query_contrasts import contrast
from encoderlab.report.scored_runs import ScoredRun, distinct_titles
from encoderlab.report.spec import TableSpec
from encoderlab.text.examples import Example, SavedPrediction


def render(
    spec: TableSpec,
    grids: list[ResultGrid],
    runs: list[ScoredRun],
    plots: list[Plot],
    cautions: list[Caution],
    advice: list[Advice],
) -> str:
    sections = []
    for task in spec.tasks:
        if own := distinct_titles([run for run in runs if run.entry.task == task.name]):
            figures = [plot for plot in plots if plot.task == task.name]
            sections.append((task, own, figures, list(_f1_by_label(list(own)))))
    records = (own for run in runs for own in run.records.pretrained)
    encoders = {own.report.provenance.job: own for own in records if own.report}
    return html.render(
        "report.html",
        spec=spec,
        cautions=cautions,
        grids=grids,
        overall_plots=[plot for plot in plots if not plot.task],
        sections=sections,
        advice={own.task.name: own for own in advice},
        encoders=list(encoders.values()),
        worst_errors=_worst_errors,
        contrast=contrast,
    )


def _f1_by_label(runs: list[ScoredRun]) -> Iterator[tuple[str, int, list[float | None]]]:
    """Yield each label, the commonest first, with its gold count and each run's mean F1."""
    sizes, scores = {}, defaultdict(list)
    for run in runs:
        for seed in run.seeds:
            predictions = run.predictions(run.split, seed)
            for label, counts in run.kind.counts_by_label(run.gold[run.split], predictions).items():
                scores[run, label].append(counts.f1)
                sizes[label] = counts.gold
    for label in sorted(sizes, key=lambda label: (-sizes[label], label))[: html.LABELS_SHOWN]:
        by_run = (scores[run, label] for run in runs)
        yield label, sizes[label], [fmean(seeds) if seeds else None for seeds in by_run]


def _worst_errors(run: ScoredRun) -> list[tuple[Example, SavedPrediction]]:
    """Return the best seed's wrong predictions with their gold, the worst first."""
    predictions = run.predictions(run.split, run.selection.best_seed)
    pairs = zip(run.gold[run.split], predictions, strict=True)
    wrong = [(size, pair) for pair in pairs if (size := run.kind.error(*pair)) is not None]
    return [pair for _, pair in sorted(wrong, key=lambda found: -found[0])]
