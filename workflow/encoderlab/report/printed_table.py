"""Compute a table from its runs, and print it as CSV, Markdown and LaTeX."""

from typing import NamedTuple, Self

from encoderlab.data.quality.findings import Finding
from encoderlab.report import layout
from encoderlab.report.formats import csv_rows, latex, markdown
from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.layout.grid import ResultGrid
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec


class PrintedTable(NamedTuple):
    scores: list[Score]
    grids: list[ResultGrid]
    csv: str

    @classmethod
    def of(cls, spec: TableSpec, runs: list[ScoredRun], findings: list[Finding]) -> Self:
        scores = csv_rows.table_scores(spec, runs)
        grids = list(layout.grids(spec, scores, runs, findings))
        return cls(scores, grids, csv_rows.as_csv(spec, scores))

    def lines(self) -> dict[str, list[str]]:
        """Return the lines of each of the table's files, by suffix."""
        return {
            "csv": [self.csv],
            "tex": [line.text for line in latex.lines(self.grids)],
            "md": [line.text for line in markdown.lines(self.grids)],
        }
