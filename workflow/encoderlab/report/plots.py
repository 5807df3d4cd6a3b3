"""Draw a table's plots, each as SVG for its report and as PDF for a paper."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from encoderlab.report import figures
from encoderlab.report.advice.sizes import Curve
from encoderlab.report.formats.csv_rows import AVERAGE, Score
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec
from encoderlab.scoring.metrics import selecting
from encoderlab.text.wording import grouped

_BY_TOKENS = "with its 95% interval against the tokens read in pretraining"


class Plot(NamedTuple):
    task: str  # empty for a plot of the average
    name: str
    caption: str
    svg: bytes
    pdf: bytes

    @property
    def file_name(self) -> str:
        return f"{self.task}-{self.name}.pdf" if self.task else f"{self.name}.pdf"


def plots(
    spec: TableSpec, runs: list[ScoredRun], scores: list[Score], curves: dict[str, list[Curve]]
) -> list[Plot]:
    """Draw the average and each task. A plot that would show a single value is left out."""
    with figures.styled():
        averages = _Drawing(spec, [score for score in scores if score.is_average], AVERAGE)
        found = [_saved("", *drawn) for drawn in averages.of_average(runs)]
        for task in dict.fromkeys(run.entry.task for run in runs):
            kind, own = spec.kind_of(task), [run for run in runs if run.entry.task == task]
            rows = [score for score in scores if (score.task, score.metric) == (task, kind.metric)]
            drawing = _Drawing(spec, rows, kind.score_name, kind.score_unit)
            found += [_saved(task, *drawn) for drawn in drawing.of_task(own)]
            if sized := [curve for curve in curves.get(task, []) if len(curve.points) > 1]:
                caption = (
                    f"{kind.score_name} against the number of training rows, with 95% intervals."
                )
                found.append(_saved(task, "train-sizes", caption, drawing.of_sizes(sized)))
        return found


def _saved(task: str, name: str, caption: str, figure: Figure) -> Plot:
    return Plot(task, name, caption, *figures.svg_and_pdf(figure))


class _Drawing:
    def __init__(self, spec: TableSpec, rows: list[Score], metric: str, unit: str = " (%)") -> None:
        """`rows` are those of one metric. A model has the same look in all of a table's plots."""
        self._rows, self._metric = [row for row in rows if row.value is not None], metric
        self._titles = {model: _short(title) for model, title in spec.titles.items()}
        self._score = f"{spec.table.split.capitalize()} {metric}{unit}"
        self._dev_score = f"Dev {metric}{unit}"

    def of_average(self, runs: list[ScoredRun]) -> Iterator[tuple[str, str, Figure]]:
        lengths = list(dict.fromkeys(row.seq_len for row in self._rows))
        for length in lengths:
            rows = [row for row in self._rows if row.seq_len == length]
            several = len(lengths) > 1
            name, at = (f"-len{length}", f", at length {length}") if several else ("", "")
            if len(rows) > 1:
                yield (
                    f"average{name}",
                    f"The average with its 95% interval{at}.",
                    self._scores(rows),
                )
            if figure := self._speeds(rows):
                caption = f"The average with its 95% interval against the speed of predicting{at}."
                yield f"average-by-speed{name}", caption, figure
            if figure := self._tokens_read(rows, runs):
                yield f"average-by-tokens{name}", f"The average {_BY_TOKENS}{at}.", figure

    def of_task(self, runs: list[ScoredRun]) -> Iterator[tuple[str, str, Figure]]:
        lengths = list(dict.fromkeys(run.entry.seq_len for run in runs))
        for length in lengths:
            here = [run for run in runs if run.entry.seq_len == length]
            rows = [row for row in self._rows if row.seq_len == length]
            name, at = f"len{length}", f"at length {length}"
            if len(here) > 1:
                caption = f"{self._metric} with its 95% interval, {at}."
                yield f"scores-{name}", caption, self._scores(rows)
            if figure := self._speeds(rows):
                caption = f"{self._metric} against the speed of predicting, {at}."
                yield f"speed-{name}", caption, figure
            if figure := self._tokens_read(rows, here):
                yield f"tokens-{name}", f"{self._metric} {_BY_TOKENS}, {at}.", figure
            if trained := [run for run in here if run.selection.chosen[0].epochs]:
                caption = f"Learning curves of each seed at the chosen rate, {at}."
                yield f"curves-{name}", caption, self._curves(trained)
            trained = [run for run in here if run.selection.learning_rate]
            if any(len(run.selection.rates) > 1 for run in trained):
                caption = f"Dev {self._metric} against the learning rate, {at}. "
                caption += "A rate that diverged is left out."
                if any(run.selection.settings for run in trained):
                    caption += " Other settings are those that dev chose."
                yield f"rates-{name}", caption, self._rates(trained)
        if len(lengths) > 1:
            caption = f"{self._metric} against the length, with 95% intervals."
            yield "lengths", caption, self._lengths(lengths)

    def of_sizes(self, curves: list[Curve]) -> Figure:
        figure, [axes] = figures.canvas(1)
        for model, points in curves:
            rows, look = list(points), self._look(model)
            low, high = np.array([estimate.interval() for estimate in points.values()]).T
            axes.plot(rows, [estimate.value for estimate in points.values()], **look)
            axes.fill_between(rows, low, high, color=look["color"], alpha=0.12, lw=0)
        axes.set(xscale="log", xlabel="Training rows", ylabel=self._score)
        sizes = sorted({rows for curve in curves for rows in curve.points})
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        return self._legend(figure, [curve.model for curve in curves])

    def _look(self, model: str) -> dict[str, Any]:
        return figures.look(list(self._titles).index(model))

    def _legend(self, figure: Figure, models: list[str]) -> Figure:
        lines = [Line2D([], [], **self._look(model)) for model in models]
        # matplotlib hides a label that starts with an underscore.
        titles = [" " + self._titles[model] for model in models]
        figure.legend(lines, titles, loc="outside lower center", ncols=3, frameon=False)
        return figure

    def _scores(self, rows: list[Score]) -> Figure:
        figure, [axes] = figures.canvas(1, height=0.8 + 0.3 * len(rows))
        for at, row in enumerate(rows):
            values, reach = _error_bars([row])
            axes.errorbar(values, at, xerr=reach, capsize=3, **self._look(row.model))
        axes.set_yticks(range(len(rows)), [self._titles[row.model] for row in rows])
        axes.set(xlabel=self._score, ylim=(len(rows) - 0.5, -0.5))
        return figure

    def _speeds(self, rows: list[Score]) -> Figure | None:
        timed = [(row, row.texts_per_second) for row in rows if row.texts_per_second]
        if len(timed) < 2:
            return None
        figure, [axes] = figures.canvas(1)
        for row, speed in timed:
            axes.errorbar([speed], *_error_bars([row]), capsize=3, **self._look(row.model))
        slowest, *_, fastest = sorted(speed for _, speed in timed)
        axes.set(xscale="log", xlabel="Texts per second", ylabel=self._score)
        axes.set_xlim(slowest / 2, fastest * 2)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if fastest < 50 * slowest else (1,)))
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        return self._legend(figure, [row.model for row, _ in timed])

    def _tokens_read(self, rows: list[Score], runs: list[ScoredRun]) -> Figure | None:
        """Draw the encoders that were pretrained here. A line joins the snapshots of each."""
        own = grouped((run.entry.model, run) for run in runs if run.own_encoder)
        points = []
        for row in (row for row in rows if row.model in own):
            # An encoder that reads a task's text has another size on each task of an average.
            encoders = [run.own_encoder for run in own[row.model] if run.own_encoder]
            tokens = fmean(encoder.tokens_read for encoder in encoders)
            points.append(((encoders[0].name, own[row.model][0].entry.recipe), (tokens, row)))
        if len({tokens for _, (tokens, _) in points}) < 2:
            return None
        figure, [axes] = figures.canvas(1)
        for line in grouped(sorted(points, key=lambda point: point[1][0])).values():
            axes.plot([x for x, _ in line], [row.value or 0 for _, row in line], c="grey", lw=0.8)
            for tokens, row in line:
                axes.errorbar([tokens], *_error_bars([row]), capsize=3, **self._look(row.model))
        axes.set(xlabel="Tokens read", ylabel=self._score)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        return self._legend(figure, [row.model for _, (_, row) in points])

    def _curves(self, runs: list[ScoredRun]) -> Figure:
        figure, (dev, loss) = figures.canvas(2)
        for run in runs:
            for trial in run.selection.chosen:
                epochs = range(1, len(trial.epochs) + 1)
                look = self._look(run.entry.model)
                look["markevery"] = [(trial.best_epoch or 1) - 1]
                dev.plot(epochs, [selecting(epoch.dev) for epoch in trial.epochs], lw=1, **look)
                loss.plot(epochs, [epoch.loss for epoch in trial.epochs], lw=1, **look)
        for axes, title in [(dev, self._dev_score), (loss, "Training loss")]:
            axes.set(xlabel="Epoch (the marked one is kept)", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        return self._legend(figure, [run.entry.model for run in runs])

    def _rates(self, runs: list[ScoredRun]) -> Figure:
        figure, [axes] = figures.canvas(1)
        for run in runs:
            rates = [x for x in run.selection.rates if x.dev_f1 is not None and not x.stopped_after]
            points: Any = [(rate.learning_rate, rate.dev_f1) for rate in rates]
            axes.plot(*zip(*points, strict=True), **self._look(run.entry.model))
        axes.set(xscale="log", xlabel="Learning rate", ylabel=self._dev_score)
        tried = sorted({rate.learning_rate or 0 for run in runs for rate in run.selection.rates})
        axes.set_xticks(tried, [f"{rate:g}" for rate in tried])
        axes.minorticks_off()
        return self._legend(figure, [run.entry.model for run in runs])

    def _lengths(self, lengths: list[int]) -> Figure:
        figure, [axes] = figures.canvas(1)
        models = list(dict.fromkeys(row.model for row in self._rows))
        for model in models:
            by_length = {row.seq_len: row for row in self._rows if row.model == model}
            x = sorted(length for length in lengths if length in by_length)
            rows = [by_length[length] for length in x]
            axes.errorbar(x, *_error_bars(rows), capsize=3, **self._look(model))
        axes.set(xlabel="Length", ylabel=self._score, xticks=lengths)
        return self._legend(figure, models)


def _error_bars(rows: list[Score]) -> tuple[Any, Any]:
    """Return the values, and how far their intervals reach below and above them."""
    low, values, high = np.array([(row.ci_low, row.value, row.ci_high) for row in rows]).T
    return values, [values - low, high - values]


def _short(title: str) -> str:
    title = "".join(filter(str.isprintable, " ".join(title.split())))
    return title if len(title) <= 32 else title[:31] + "…"
