"""Render a table and its advice as plain text, which `encoderlab run` prints at its end."""

from collections.abc import Iterator
from textwrap import fill

from encoderlab.report.advice import Advice
from encoderlab.report.formats.markdown import aligned
from encoderlab.report.layout.grid import Cell, ResultGrid
from encoderlab.report.spec import TableSpec
from encoderlab.text.wording import printable

WIDTH = 100
_BEST = "*"


def render(spec: TableSpec, grids: list[ResultGrid], advice: list[Advice]) -> Iterator[str]:
    for grid in grids:
        caption = grid.caption.replace("Best in bold, second underlined", f"{_BEST} marks the best")
        rows = [[*map(printable, names), *map(_cell, cells)] for names, cells in grid.rows]
        table = aligned([list(map(printable, grid.headings)), *rows], len(grid.stubs), "simple")
        yield from [_wrapped(caption), "", *table, ""]
    if len(advice) == 1:  # A larger table leaves this to its report.
        [own] = advice
        for sentence in filter(None, [own.choice, own.progress, own.more_labels, own.acceptance]):
            yield _wrapped(sentence)
        if own.suspects:
            yield f"Labels to check, the most doubtful first: {spec.suspects}"
    else:
        yield from (_wrapped(f"{own.task.title}: {own.progress}") for own in advice if own.progress)
    yield f"Report: {spec.path('html')}"


def _wrapped(text: str) -> str:
    return fill(printable(text), WIDTH, break_on_hyphens=False)


def _cell(cell: Cell) -> str:
    mark = _BEST if cell.rank == "best" else "↓" if cell.worse else ""
    return mark + cell.text + (f" ± {cell.spread}" if cell.spread else "")
