"""Render result grids as Markdown tables, with columns that also line up in a terminal."""

from collections.abc import Iterable, Iterator

import regex
from tabulate import tabulate

from encoderlab.report.layout import Cell, Grid
from encoderlab.text.wording import escape_markdown

_RANK_STYLES = {"best": "**%s**", "second": "<ins>%s</ins>", None: "%s"}
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")


def render(grids: Iterable[Grid]) -> Iterator[str]:
    for at, grid in enumerate(grids):
        first = grid.columns[0][0]
        headings = [name if group == first else f"{group} {name}" for group, name in grid.columns]
        rows = [list(map(escape_markdown, [*grid.stubs, *headings]))]
        rows += [[*map(escape_markdown, names), *map(_cell, cells)] for names, cells in grid.rows]
        # tabulate counts a wide character as one column, so a NUL stands in for the second.
        header, *body = ([_WIDE.sub("\\g<0>\0", cell) for cell in row] for row in rows)
        alignment = ["left"] * len(grid.stubs) + ["right"] * len(grid.columns)
        table = tabulate(body, header, "pipe", colalign=alignment, disable_numparse=True)
        if at:
            yield ""
        yield from [escape_markdown(grid.full_caption()), "", *table.replace("\0", "").splitlines()]


def _cell(cell: Cell) -> str:
    arrow = "↓" if cell.worse else ""
    spread = f" ± {cell.spread}" if cell.spread else ""
    return _RANK_STYLES[cell.rank] % cell.text + arrow + spread
