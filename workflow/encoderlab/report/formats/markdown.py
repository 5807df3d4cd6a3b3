"""Render result grids as Markdown tables, with columns that also line up in a terminal."""

from collections.abc import Iterable, Iterator

import regex
from tabulate import tabulate

from encoderlab.report.layout.grid import Cell, Line, ResultGrid
from encoderlab.text.wording import escape_markdown

SEPARATOR = "|"  # between the cells of a row
_RANK_STYLES = {"best": "**%s**", "second": "<ins>%s</ins>", None: "%s"}
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")


def lines(grids: Iterable[ResultGrid]) -> Iterator[Line]:
    for at, grid in enumerate(grids):
        rows = [list(map(escape_markdown, grid.headings))]
        rows += [[*map(escape_markdown, names), *map(_cell, cells)] for names, cells in grid.rows]
        top, rule, *figures = aligned(rows, len(grid.stubs), "pipe")
        if at:
            yield Line("")
        yield Line(escape_markdown(grid.full_caption()), f"the caption of {grid.label}")
        yield from [Line(""), Line(top, f"the headings of {grid.label}"), Line(rule)]
        for text, title in zip(figures, grid.row_titles(), strict=True):
            yield Line(text, f"{grid.label}, row '{title}'", grid.headings)
        if grid.details:
            yield Line("")
            yield Line(escape_markdown(grid.details), f"the details of {grid.label}")


def aligned(rows: list[list[str]], names: int, style: str) -> list[str]:
    """Return a table's lines in a style of tabulate. The first columns hold names, not figures."""
    # tabulate counts a wide character as one column, so a NUL stands in for the second.
    header, *body = ([_WIDE.sub("\\g<0>\0", cell) for cell in row] for row in rows)
    alignment = ["left"] * names + ["right"] * (len(header) - names)
    table: str = tabulate(body, header, style, colalign=alignment, disable_numparse=True)
    return table.replace("\0", "").splitlines()


def _cell(cell: Cell) -> str:
    arrow = "↓" if cell.worse else ""
    spread = f" ± {cell.spread}" if cell.spread else ""
    return _RANK_STYLES[cell.rank] % cell.text + arrow + spread
