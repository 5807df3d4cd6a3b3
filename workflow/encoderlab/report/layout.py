"""From cells to grids as the studies print them, in no markup yet."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal, NamedTuple

import pandas as pd

from encoderlab.data.findings import Finding
from encoderlab.kinds.base import Kind
from encoderlab.report.caption import caption, sizes_caption
from encoderlab.report.cautions import titled
from encoderlab.report.cells import printed
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec
from encoderlab.scoring.significance import LEVEL

SLICE_TITLES = {"seen_f1": "Seen", "unseen_f1": "Unseen"}
INTERVAL = "95% CI"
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
    findings: tuple[Finding, ...] = ()

    def full_caption(self, ascii_quotes: bool = False) -> str:
        """Return the caption, followed by what weakens this grid's numbers."""
        cautions = " ".join(finding.sentence(ascii_quotes) for finding in self.findings)
        return f"{self.caption} Caution: {cautions}" if cautions else self.caption

    @property
    def groups(self) -> list[tuple[str, int]]:
        """With the number of columns under each."""
        return [(name, len(list(run))) for name, run in groupby(name for name, _ in self.columns)]


def grids(
    spec: TableSpec, cells: pd.DataFrame, runs: list[ScoredRun], findings: list[Finding]
) -> Iterator[Grid]:
    """Models down: a grid for each task and length. Models across: one for each length."""
    across, table = spec.table.layout == "models-across", spec.table
    for tasks in [table.tasks] if across else [[task] for task in table.tasks]:
        for seq_len in table.seq_lens:
            part = cells[cells["task"].isin(tasks) & (cells["seq_len"] == seq_len)]
            label = [spec.name]
            label += tasks if len(tasks) < len(table.tasks) else []
            label += [f"len{seq_len}"] if len(table.seq_lens) > 1 else []
            arrange = _across if across else _down
            sliced = any(_slices(part[part["task"] == task]) for task in tasks)
            own = [one for one in runs if one.run.task in tasks and one.run.seq_len == seq_len]
            found = [f for f in findings if f.task in tasks and f.seq_len in (None, seq_len)]
            yield Grid(
                "-".join(label),
                caption(spec, tasks, seq_len, own, sliced),
                *arrange(spec, part),
                tuple(titled(spec, found) if across else found),
            )


def sizes_grid(spec: TableSpec, sizes: pd.DataFrame) -> Grid:
    counts = sizes.drop(columns="task")
    rows = [
        ([task.title], [Cell(f"{size:,}") for size in row])
        for task, row in zip(spec.tasks, counts.to_numpy().tolist(), strict=True)
    ]
    columns = [("", split.capitalize()) for split in counts.columns]
    return Grid(spec.name, sizes_caption(spec), ["Data set"], columns, rows)


def ranks(values: list[str], lower_is_better: bool = False) -> list[Rank]:
    """Decided on the printed digits, so equal figures get equal marks."""
    order = (
        sorted({float(value) for value in values}, reverse=not lower_is_better)
        if len(values) > 1
        else []
    )
    marks: dict[float, Rank] = dict(zip(order, ("best", "second"), strict=False))
    return [marks.get(float(value)) for value in values]


_Body = tuple[list[str], list[tuple[str, str]], list[tuple[list[str], list[Cell]]]]


def _down(spec: TableSpec, cells: pd.DataFrame) -> _Body:
    kind = spec.kind_of(cells["task"].iloc[0])
    titles = kind.metrics
    ours = [(title, _ours(cells, metric, kind)) for metric, title in titles.items()]
    ours.insert(list(titles).index(_selecting(cells)) + 1, (INTERVAL, _intervals(cells)))
    ours += _slices(cells) + _cost(cells)
    groups = {"": ours}
    if cells["published"].notna().any():
        theirs = [(title, _published(cells, metric)) for metric, title in titles.items()]
        groups = {"This run": ours, "Published": theirs}
    columns = [(group, title) for group, members in groups.items() for title, _ in members]
    figures = zip(*(column for members in groups.values() for _, column in members), strict=True)
    rows = [([title], list(row)) for title, row in zip(_titles(spec), figures, strict=True)]
    return ["Model"], columns, rows


def _across(spec: TableSpec, cells: pd.DataFrame) -> _Body:
    rows = []
    for task in spec.tasks:
        part = cells[cells["task"] == task.name]
        kind = spec.kind_of(task.name)
        titles = {name: kind.metrics[name] for name in kind.headline_metrics or kind.metrics}
        for at, (metric, title) in enumerate(titles.items()):
            rows.append((["" if at else task.title, title], _ours(part, metric, kind)))
            if metric == _selecting(part):
                rows.append((["", INTERVAL], _intervals(part)))
            if any(figure.text != ABSENT for figure in _published(part, metric)):
                rows.append((["", f"{title}, published"], _published(part, metric)))
        rows += [(["", title], figures) for title, figures in _slices(part) + _cost(part)]
    return ["Task", "Metric"], [("", title) for title in _titles(spec)], rows


def _titles(spec: TableSpec) -> list[str]:
    return list({run.model: run.title for run in spec.runs}.values())


def _ours(cells: pd.DataFrame, metric: str, kind: Kind | None = None) -> list[Cell]:
    rows = cells[cells["metric"] == metric]
    scored = rows[rows["value"].notna()]
    values = [printed(value) for value in scored["value"]]
    marks = ranks(values, bool(kind and metric in kind.lower_is_better))
    spreads = map(_optional, scored["std"])
    figures = map(Cell, values, marks, spreads, scored["p_value"] < LEVEL)
    return [Cell(FAILED) if pd.isna(value) else next(figures) for value in rows["value"]]


def _selecting(cells: pd.DataFrame) -> str:
    return str(cells["metric"].iloc[0])


def _intervals(cells: pd.DataFrame) -> list[Cell]:
    rows = cells[cells["metric"] == _selecting(cells)]
    ends = zip(rows["ci_low"], rows["ci_high"], strict=True)
    return [Cell(ABSENT if pd.isna(low) else f"{low:.1f}–{high:.1f}") for low, high in ends]


def _slices(cells: pd.DataFrame) -> list[tuple[str, list[Cell]]]:
    """Only where there are both: one alone would repeat F1."""
    if not set(SLICE_TITLES) <= set(cells["metric"]):
        return []
    return [(title, _ours(cells, metric)) for metric, title in SLICE_TITLES.items()]


def _cost(cells: pd.DataFrame) -> list[tuple[str, list[Cell]]]:
    if "minutes" not in cells:
        return []
    rows = cells[cells["metric"] == _selecting(cells)]
    return [("Minutes", [Cell(_minutes(minutes)) for minutes in rows["minutes"]])]


def _minutes(minutes: float) -> str:
    if pd.isna(minutes):
        return ABSENT
    return f"{minutes:.1f}" if minutes >= 0.1 else "<0.1"


def _published(cells: pd.DataFrame, metric: str) -> list[Cell]:
    rows = cells[cells["metric"] == metric]
    return [
        Cell((_optional(value) or ABSENT) + "†" * bool(quoted))
        for value, quoted in zip(rows["published"], rows["quoted"], strict=True)
    ]


def _optional(value: Any) -> str | None:
    return None if pd.isna(value) else printed(value)
