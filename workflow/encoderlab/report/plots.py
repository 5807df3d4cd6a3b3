"""Draw a table's plots, each as SVG for its report and as PDF for a paper."""

import io
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from encoderlab.report.cells import Score
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.scoring.metrics import selecting

# Okabe and Ito's colours. With the markers, they stay apart in grey too.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_MARKERS = "osD^vPX*"
_CJK_FONTS = ["Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC", "SimHei"]
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "lines.markersize": 4,
    "text.parse_math": False,  # a $ in a name is text
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "encoderlab",
}


class Plot(NamedTuple):
    name: str
    caption: str
    svg: bytes
    pdf: bytes


def plots(runs: list[ScoredRun], scores: list[Score]) -> list[Plot]:
    """Draw the runs of one task. A plot that would show a single value is left out."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *[font for font in _CJK_FONTS if font in installed][:1], "sans-serif"]
    style: Any = _STYLE | {"font.family": fonts}
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return [_saved(*drawn) for drawn in _Drawing(runs, scores).figures()]


def _saved(name: str, caption: str, figure: Figure) -> Plot:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, caption, svg.getvalue(), pdf.getvalue())


class _Drawing:
    def __init__(self, runs: list[ScoredRun], scores: list[Score]) -> None:
        own = [score for score in scores if score.task == runs[0].entry.task and not score.failure]
        self._runs, self._rows = runs, [score for score in own if score.metric == own[0].metric]
        self._titles = {run.entry.model: _short(run.entry.title) for run in runs}
        self._metric, unit = runs[0].kind.score_name, runs[0].kind.score_unit
        self._score = f"{runs[0].split.capitalize()} {self._metric}{unit}"
        self._dev_score = f"Dev {self._metric}{unit}"

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        lengths = list(dict.fromkeys(run.entry.seq_len for run in self._runs))
        for length in lengths:
            here = [run for run in self._runs if run.entry.seq_len == length]
            name, at = f"len{length}", f"at length {length}"
            if len(here) > 1:
                caption = f"{self._metric} with its 95% interval, {at}."
                yield f"scores-{name}", caption, self._scores(length)
            if trained := [run for run in here if run.selection.learning_rate]:
                caption = f"Learning curves of each seed at the chosen rate, {at}."
                yield f"curves-{name}", caption, self._curves(trained)
            if any(len(run.selection.rates) > 1 for run in trained):
                caption = f"Dev {self._metric} against the learning rate, {at}. "
                caption += "A rate that diverged is left out."
                if any(run.selection.settings for run in trained):
                    caption += " Other settings are those that dev chose."
                yield f"rates-{name}", caption, self._rates(trained)
        if len(lengths) > 1:
            caption = f"{self._metric} against the length, with 95% intervals."
            yield "lengths", caption, self._lengths(lengths)

    def _look(self, model: str) -> dict[str, Any]:
        at = list(self._titles).index(model)
        return {"color": _COLOURS[at % len(_COLOURS)], "marker": _MARKERS[at % len(_MARKERS)]}

    def _legend(self, figure: Figure, models: list[str]) -> Figure:
        lines = [Line2D([], [], **self._look(model)) for model in models]
        # matplotlib hides a label that starts with an underscore.
        titles = [" " + self._titles[model] for model in models]
        figure.legend(lines, titles, loc="outside lower center", ncols=3, frameon=False)
        return figure

    def _scores(self, length: int) -> Figure:
        rows = [row for row in self._rows if row.seq_len == length]
        figure, [axes] = _canvas(1, height=0.8 + 0.3 * len(rows))
        for at, row in enumerate(rows):
            values, reach = _error_bars([row])
            axes.errorbar(values, at, xerr=reach, capsize=3, **self._look(row.model))
        axes.set_yticks(range(len(rows)), [self._titles[row.model] for row in rows])
        axes.set(xlabel=self._score, ylim=(len(rows) - 0.5, -0.5))
        return figure

    def _curves(self, runs: list[ScoredRun]) -> Figure:
        figure, (dev, loss) = _canvas(2)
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
        figure, [axes] = _canvas(1)
        for run in runs:
            rates = [rate for rate in run.selection.rates if rate.dev_f1 is not None]
            points: Any = [(rate.learning_rate, rate.dev_f1) for rate in rates]
            axes.plot(*zip(*points, strict=True), **self._look(run.entry.model))
        axes.set(xscale="log", xlabel="Learning rate", ylabel=self._dev_score)
        tried = sorted({rate.learning_rate or 0 for run in runs for rate in run.selection.rates})
        axes.set_xticks(tried, [f"{rate:g}" for rate in tried])
        axes.minorticks_off()
        return self._legend(figure, [run.entry.model for run in runs])

    def _lengths(self, lengths: list[int]) -> Figure:
        figure, [axes] = _canvas(1)
        for model in self._titles:
            rows = sorted((r for r in self._rows if r.model == model), key=lambda r: r.seq_len)
            x = [row.seq_len for row in rows]
            axes.errorbar(x, *_error_bars(rows), capsize=3, **self._look(model))
        axes.set(xlabel="Length", ylabel=self._score, xticks=lengths)
        return self._legend(figure, list(self._titles))


def _error_bars(rows: list[Score]) -> tuple[Any, Any]:
    """Return the values, and how far their intervals reach below and above them."""
    low, values, high = np.array([(row.ci_low, row.value, row.ci_high) for row in rows]).T
    return values, [values - low, high - values]


def _canvas(panels: int, height: float = 2.9) -> tuple[Figure, list[Axes]]:
    figure = Figure((6.3, height), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _short(title: str) -> str:
    title = "".join(filter(str.isprintable, " ".join(title.split())))
    return title if len(title) <= 32 else title[:31] + "…"
