"""Render result grids as LaTeX tables with booktabs."""

import re
from collections.abc import Iterable, Iterator

from encoderlab.report.layout import Cell, Grid

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Braces keep a bracket or a star from being read as an option of the command before it.
    | {character: "{" + character + "}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "±": r"$\pm$",
        "–": "--",
        "†": r"$^\dagger$",
        "↓": r"$^\downarrow$",
    }
)
_RANK_STYLES = {"best": r"\textbf{%s}", "second": r"\underline{%s}", None: "%s"}

# The tabular is built in a box, and shrunk if it is too wide and graphicx is loaded.
_FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)


def escape(text: str) -> str:
    return " ".join(text.split()).replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def render(grids: Iterable[Grid]) -> Iterator[str]:
    yield r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit."
    yield "% Chinese in a name or caption needs ctex or xeCJK, and Vietnamese the T5 encoding."
    for grid in grids:
        yield r"\begin{table}[tb]"
        yield r"\centering"
        yield r"\ifdim\belowcaptionskip=0pt \belowcaptionskip=4pt\fi"
        yield rf"\caption{{{escape(grid.full_caption(ascii_quotes=True))}}}"
        yield r"\label{tab:" + re.sub(r"[^\w.-]+", "-", grid.label) + "}"
        yield rf"\sbox0{{\begin{{tabular}}{{{'l' * len(grid.stubs)}{'r' * len(grid.columns)}}}"
        yield r"\toprule"
        yield from _groups(grid)
        yield _row(map(escape, [*grid.stubs, *(heading for _, heading in grid.columns)]))
        for at, (names, figures) in enumerate(grid.rows):
            if at == 0 or (len(names) > 1 and names[0]):
                yield r"\midrule"
            yield _row([*map(escape, names), *map(_cell, figures)])
        yield r"\bottomrule"
        yield r"\end{tabular}}"
        yield _FIT
        yield r"\end{table}"


def _groups(grid: Grid) -> Iterator[str]:
    cells, rules, last = [""] * len(grid.stubs), [], len(grid.stubs)
    for group, width in grid.groups:
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(group)}}}")
        rules.append(rf"\cmidrule(lr){{{last + 1}-{last + width}}}")
        last += width
    if len(rules) > 1:
        yield _row(cells)
        yield " ".join(rules)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(figure: Cell) -> str:
    spread = rf"\,{{\scriptsize$\pm${figure.spread}}}" if figure.spread else ""
    arrow = escape("↓") if figure.worse else ""
    return _RANK_STYLES[figure.rank] % escape(figure.text) + arrow + spread
