"""A table's figures, each as SVG for its report and as PDF for a paper."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from encoderlab.report.scored_runs import ScoredRun
from encoderlab.scoring.counts import selecting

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


def plots(runs: list[ScoredRun], cells: pd.DataFrame) -> list[Plot]:
    """Of one task. A figure that would show a single value is left out."""
    with _styled():
        drawn = _Drawing(runs, cells).figures()
        return [Plot(name, caption, *_saved(figure)) for name, caption, figure in drawn]


@contextmanager
def _styled() -> Iterator[None]:
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *[font for font in _CJK_FONTS if font in installed][:1], "sans-serif"]
    style: Any = _STYLE | {"font.family": fonts}
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _saved(figure: Figure) -> tuple[bytes, bytes]:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


class _Drawing:
    def __init__(self, runs: list[ScoredRun], cells: pd.DataFrame) -> None:
        self._runs, self._cells = runs, cells[cells["metric"] == cells["metric"].iloc[0]]
        self._titles = {graded.run.model: _short(graded.run.title) for graded in runs}
        gold = runs[0].gold
        self._metric, unit = gold.kind.score_name, gold.kind.score_unit
        self._score = f"{gold.shown.capitalize()} {self._metric}{unit}"
        self._dev_score = f"Dev {self._metric}{unit}"

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        lengths = list(dict.fromkeys(graded.run.seq_len for graded in self._runs))
        for length in lengths:
            here = [graded for graded in self._runs if graded.run.seq_len == length]
            name, at = f"len{length}", f"at length {length}"
            if len(here) > 1:
                yield (
                    f"scores-{name}",
                    f"{self._metric} with its 95% interval, {at}.",
                    self._scores(length),
                )
            if trained := [graded for graded in here if graded.selection.learning_rate]:
                caption = f"Learning curves of each seed at the chosen rate, {at}."
                yield f"curves-{name}", caption, self._curves(trained)
            if any(len(graded.selection.rates) > 1 for graded in trained):
                caption = (
                    f"Dev {self._metric} against the learning rate, {at}. "
                    "A rate that diverged is left out."
                )
                yield f"rates-{name}", caption, self._rates(trained)
        if len(lengths) > 1:
            yield (
                "lengths",
                f"{self._metric} against the length, with 95% intervals.",
                self._lengths(),
            )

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
        rows = self._cells[self._cells["seq_len"] == length]
        figure, [axes] = _canvas(1, height=0.8 + 0.3 * len(rows))
        for at, row in enumerate(rows.to_dict("records")):
            reach = [[row["value"] - row["ci_low"]], [row["ci_high"] - row["value"]]]
            axes.errorbar(row["value"], at, xerr=reach, capsize=3, **self._look(row["model"]))
        axes.set_yticks(range(len(rows)), [self._titles[model] for model in rows["model"]])
        axes.set(xlabel=self._score, ylim=(len(rows) - 0.5, -0.5))
        return figure

    def _curves(self, runs: list[ScoredRun]) -> Figure:
        figure, (dev, loss) = _canvas(2)
        for graded in runs:
            for trial in graded.selection.chosen:
                epochs = range(1, len(trial.epochs) + 1)
                look = self._look(graded.run.model)
                look["markevery"] = [(trial.best_epoch or 1) - 1]
                dev.plot(epochs, [selecting(epoch.dev) for epoch in trial.epochs], lw=1, **look)
                loss.plot(epochs, [epoch.loss for epoch in trial.epochs], lw=1, **look)
        for axes, title in [(dev, self._dev_score), (loss, "Training loss")]:
            axes.set(xlabel="Epoch (the marked one is kept)", ylabel=title)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        return self._legend(figure, [graded.run.model for graded in runs])

    def _rates(self, runs: list[ScoredRun]) -> Figure:
        figure, [axes] = _canvas(1)
        for graded in runs:
            rates = [rate for rate in graded.selection.rates if rate.dev_f1 is not None]
            points: Any = [(rate.learning_rate, rate.dev_f1) for rate in rates]
            axes.plot(*zip(*points, strict=True), **self._look(graded.run.model))
        axes.set(xscale="log", xlabel="Learning rate", ylabel=self._dev_score)
        tried = sorted({rate.learning_rate or 0 for run in runs for rate in run.selection.rates})
        axes.set_xticks(tried, [f"{rate:g}" for rate in tried])
        axes.minorticks_off()
        return self._legend(figure, [graded.run.model for graded in runs])

    def _lengths(self) -> Figure:
        figure, [axes] = _canvas(1)
        for model in self._titles:
            rows = self._cells[self._cells["model"] == model].sort_values("seq_len")
            reach = [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]]
            axes.errorbar(rows["seq_len"], rows["value"], reach, capsize=3, **self._look(model))
        axes.set(xlabel="Length", ylabel=self._score, xticks=self._cells["seq_len"].unique())
        return self._legend(figure, list(self._titles))


def _canvas(panels: int, height: float = 2.9) -> tuple[Figure, list[Axes]]:
    figure = Figure((6.3, height), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _short(title: str) -> str:
    title = "".join(filter(str.isprintable, " ".join(title.split())))
    return title if len(title) <= 32 else title[:31] + "…"
