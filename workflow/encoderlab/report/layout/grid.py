"""A grid is one printed table without any markup, and a panel holds what it is made from."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from encoderlab.data.quality.findings import Finding
from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec, TaskColumn

OURS = "This run"  # the group of columns beside the published ones

Rank = Literal["best", "second"] | None


class Cell(NamedTuple):
    text: str
    rank: Rank = None
    spread: str | None = None
    worse: bool = False  # than the best, by more than noise


Columns = list[tuple[str, str]]  # the group and heading of each column of figures
Rows = list[tuple[list[str], list[Cell]]]
Body = tuple[list[str], Columns, Rows]  # as in ResultGrid


class ResultGrid(NamedTuple):
    label: str
    caption: str
    stubs: list[str]  # headings of the columns of names
    columns: Columns
    rows: Rows
    findings: Sequence[Finding] = ()
    details: str = ""  # of the method, printed below the figures
    compact: bool = False  # it has many columns, and is fitted to a two-column paper

    def full_caption(self, ascii_quotes: bool = False) -> str:
        """Return the caption, followed by what weakens this grid's numbers."""
        cautions = " ".join(finding.sentence(ascii_quotes) for finding in self.findings)
        return f"{self.caption} Caution: {cautions}" if cautions else self.caption

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Return each group of columns with the number of columns in it."""
        return [(name, len(list(run))) for name, run in groupby(name for name, _ in self.columns)]

    @property
    def headings(self) -> list[str]:
        """Return a heading for every column that needs no row of groups above it."""
        own = (name if group in ("", OURS) else f"{group} {name}" for group, name in self.columns)
        return [*self.stubs, *own]

    def row_titles(self) -> Iterator[str]:
        """Yield what each row is about. An empty name repeats the one above it."""
        current = [""] * len(self.stubs)
        for names, _ in self.rows:
            current = [name or above for name, above in zip(names, current, strict=True)]
            yield ", ".join(current)


class Line(NamedTuple):
    """A line of a written table knows what it shows, so that a changed cell can be named."""

    text: str
    about: str = ""
    headings: Sequence[str] = ()  # of its cells, if it is a row


class Panel(NamedTuple):
    """A panel is the part of a table that one grid shows: some tasks, each at one length."""

    spec: TableSpec
    tasks: list[TaskColumn]
    seq_len: int  # of the tasks that have none of their own
    scores: list[Score]
    averages: list[Score]  # one for each model, if the table has them
    runs: list[ScoredRun]  # those that did not fail

    @property
    def compares_models(self) -> bool:
        """Tell whether its models are ranked and tested against each other."""
        models = {run.entry.model for run in self.runs}
        return len(models) > 1 and self.spec.table.layout != "replications"

    def by_metric(self, task: str) -> dict[str, list[Score]]:
        """Return each model's score on a task, by metric. The first metric leads."""
        own = [score for score in self.scores if score.task == task]
        return {first.metric: [s for s in own if s.metric == first.metric] for first in own}

    def leading(self, task: str) -> list[Score]:
        return self.by_metric(task)[self.spec.kind_of(task).metric]

    def is_sliced(self, task: str) -> bool:
        """Tell whether F1 on seen and on unseen spans is printed. One alone would repeat F1."""
        has_both = self.by_metric(task).keys() >= {"seen_f1", "unseen_f1"}
        return has_both and self.spec.table.layout in ("models-down", "models-across")
