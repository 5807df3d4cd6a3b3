"""Choose how tightly a grid is set, so that it fits a two-column paper such as ACL's.

Widths are estimated from the numbers of characters, for a paper in 11 points.
"""

import re
from typing import NamedTuple

from encoderlab.report.layout.grid import ResultGrid

COLUMN, PAGE = 219, 455  # points
_DIGIT_WIDTHS = {"small": 5.0, "footnotesize": 4.6, "scriptsize": 4.25}  # points
_LONGEST_LINE = 7  # characters of a heading in a tight table, unless it is one word
_ABBREVIATIONS = {
    "Accuracy": "Acc.",
    "Average": "Avg.",
    "Classification F1": "Class. F1",
    "Detection F1": "Det. F1",
    "Difference": "Diff.",
    "Exact match": "EM",
    "Minutes": "Min.",
    "Parameters": "Params",
    "Pearson": "Pears.",
    "Positive F1": "Pos. F1",
    "Spearman": "Spear.",
}


class Typesetting(NamedTuple):
    font: str | None = None  # none leaves the paper's own size and gaps
    gap: float = 6  # points on each side of a cell
    both_columns: bool = False
    tight: bool = False  # spreads go below their figures, and headings are shortened and broken

    def shortened(self, heading: str) -> str:
        return _ABBREVIATIONS.get(heading, heading) if self.tight else heading

    def lines(self, heading: str) -> list[str]:
        """Break a long heading in two, at the space or hyphen that is nearest to its middle."""
        breaks = [found.end() for found in re.finditer(r"(?<=\w\w|\w\.)[ _-](?=\w)", heading)]
        if not (self.tight and breaks and len(heading) > _LONGEST_LINE):
            return [heading]
        at = min(breaks, key=lambda at: abs(2 * at - len(heading)))
        return [heading[:at].rstrip(), heading[at:]]


_FITS = [
    *(Typesetting("small", gap) for gap in (6, 5, 4)),
    *(Typesetting("small", gap, both_columns=True) for gap in (6, 5, 4)),
    *(Typesetting("small", gap, both_columns=True, tight=True) for gap in (6, 5, 4)),
    *(Typesetting("footnotesize", gap, both_columns=True, tight=True) for gap in (5, 4, 3.5)),
    *(Typesetting("scriptsize", gap, both_columns=True, tight=True) for gap in (4, 3, 2.5, 2)),
]


def choose(grid: ResultGrid) -> Typesetting:
    """Return the roomiest setting that fits, or else the tightest."""
    if not grid.compact:
        return Typesetting()
    fitting = (fit for fit in _FITS if _width(grid, fit) <= (PAGE if fit.both_columns else COLUMN))
    return next(fitting, _FITS[-1])


def _width(grid: ResultGrid, fit: Typesetting) -> float:
    names = zip(grid.stubs, *(names for names, _ in grid.rows), strict=True)
    widths = [max(map(_digits, column)) for column in names]
    for at, (group, heading) in enumerate(grid.columns):
        headings = [*fit.lines(group), *fit.lines(fit.shortened(heading))]
        cells = (figures[at] for _, figures in grid.rows)
        texts = [c.text if fit.tight or not c.spread else f"{c.text}±{c.spread}" for c in cells]
        widths.append(max(map(_digits, [*headings, *texts])))
    return sum(widths) * _DIGIT_WIDTHS[str(fit.font)] + 2 * fit.gap * len(widths)


def _digits(text: str) -> float:
    """Return about how many digits are as wide as a text."""
    return sum(1.45 if c.isupper() or c in "mw%±" else 0.6 if c in " .,-/ilt" else 1 for c in text)
