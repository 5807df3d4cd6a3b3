"""Grids as Markdown, aligned so that a terminal shows them well too."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from encoderlab.report.layout import Cell, Grid

_MARKS = {"best": "**%s**", "second": "<ins>%s</ins>", None: "%s"}
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_ACTIVE = re.compile(r"[\\`*_\[\]|~$]|^[#+=-]|(?<=^\d)[.)]")


def escape(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def render(grids: Iterable[Grid]) -> Iterator[str]:
    for at, grid in enumerate(grids):
        first = grid.columns[0][0]
        headings = [name if group == first else f"{group} {name}" for group, name in grid.columns]
        rows = [[escape(heading) for heading in [*grid.stubs, *headings]]]
        rows += [[*map(escape, names), *map(_figure, figures)] for names, figures in grid.rows]
        widths = [max(3, *map(_width, column)) for column in zip(*rows, strict=True)]
        names = len(grid.stubs)
        rule = ["-" * (w - 1) + ("-" if column < names else ":") for column, w in enumerate(widths)]
        if at:
            yield ""
        yield escape(grid.full_caption())
        yield ""
        for row in [rows[0], rule, *rows[1:]]:
            gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
            cells = [
                cell + gap if column < names else gap + cell
                for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            ]
            yield f"| {' | '.join(cells)} |"


def _figure(figure: Cell) -> str:
    spread = f" ± {figure.spread}" if figure.spread else ""
    return _MARKS[figure.rank] % figure.text + "↓" * figure.worse + spread


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
