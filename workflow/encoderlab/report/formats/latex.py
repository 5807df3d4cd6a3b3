"""Render result grids as LaTeX tables with booktabs."""

import re
from collections.abc import Iterable, Iterator

from encoderlab.report.formats import latex_characters, paper_fit
from encoderlab.report.formats.paper_fit import Typesetting
from encoderlab.report.layout.grid import Cell, Line, ResultGrid

SEPARATOR = "&"  # between the cells of a row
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
        "−": "$-$",
        "†": r"$^\dagger$",
        "↓": r"$^\downarrow$",
    }
)
_RANK_STYLES = {"best": r"\textbf{%s}", "second": r"\underline{%s}", None: "%s"}

_SCRIPTS_NOTE = "% A script other than Latin or Greek needs XeLaTeX, or a package such as ctex."
_EARLIER_SCRIPTS_NOTE = (
    "% Chinese in a name or caption needs ctex or xeCJK, and Vietnamese the T5 encoding."
)

# The tabular is built in a box, and shrunk if it is too wide and graphicx is loaded.
_FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)


def escape(text: str) -> str:
    return " ".join(text.split()).replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def lines(grids: Iterable[ResultGrid], portable: bool = True) -> Iterator[Line]:
    """Yield the file's lines. Without `portable`, they are those of a bundle from before 0.4.0."""
    yield Line(r"% Needs \usepackage{booktabs}. With graphicx, a wide table shrinks to fit.")
    yield Line(_SCRIPTS_NOTE if portable else _EARLIER_SCRIPTS_NOTE)
    for grid in grids:
        table = [_line(one, portable) for one in _table(grid, portable)]
        yield table[0]
        yield from map(Line, latex_characters.definitions(line.text for line in table))
        yield from table[1:]


def is_portable(source: str) -> bool:
    """Tell whether a file was written with stand-ins for the characters that LaTeX may lack."""
    return _EARLIER_SCRIPTS_NOTE not in source.splitlines()


def _line(one: str | Line, portable: bool) -> Line:
    if isinstance(one, str):  # It prints no text of the user's.
        return Line(one)
    return one._replace(text=latex_characters.portable(one.text)) if portable else one


def _table(grid: ResultGrid, portable: bool) -> Iterator[str | Line]:
    fit = paper_fit.choose(grid)
    environment, places = ("table*", "t") if fit.both_columns else ("table", "tb")
    style = rf"\{fit.font}\setlength{{\tabcolsep}}{{{fit.gap}pt}}" if fit.font else ""
    caption = escape(grid.full_caption(ascii_quotes=not portable))
    yield rf"\begin{{{environment}}}[{places}]"
    yield r"\centering"
    yield r"\ifdim\belowcaptionskip=0pt \belowcaptionskip=4pt\fi"
    yield Line(rf"\caption{{{caption}}}", f"the caption of {grid.label}")
    yield r"\label{tab:" + re.sub(r"[^\w.-]+", "-", grid.label) + "}"
    yield rf"\sbox0{{{style}\begin{{tabular}}{{{'l' * len(grid.stubs)}{'r' * len(grid.columns)}}}"
    yield r"\toprule"
    yield from (Line(text, f"the headings of {grid.label}") for text in _header(grid, fit))
    for at, ((names, figures), title) in enumerate(zip(grid.rows, grid.row_titles(), strict=True)):
        if at == 0 or (len(names) > 1 and names[0]):
            yield r"\midrule"
        for text in _rows(names, figures, fit):
            yield Line(text, f"{grid.label}, row '{title}'", grid.headings)
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield _FIT
    if grid.details:
        text = rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape(grid.details)}}}"
        yield Line(text, f"the details of {grid.label}")
    yield rf"\end{{{environment}}}"


def _header(grid: ResultGrid, fit: Typesetting) -> Iterator[str]:
    cells, rules, last = [""] * len(grid.stubs), [], len(grid.stubs)
    for group, width in grid.groups:
        if grid.compact and width == 1:
            cells.append(_stacked(fit.lines(group)))
        else:
            cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(group)}}}")
            rules += [rf"\cmidrule(lr){{{last + 1}-{last + width}}}"] if group else []
        last += width
    if any(group for group, _ in grid.groups):
        yield _row(cells)
    if rules:
        yield " ".join(rules)
    headings = (_stacked(fit.lines(fit.shortened(heading))) for _, heading in grid.columns)
    yield _row([*map(escape, grid.stubs), *headings])


def _stacked(parts: list[str]) -> str:
    text = r"\\".join(map(escape, parts))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{text}\end{{tabular}}" if len(parts) > 1 else text


def _rows(names: list[str], figures: list[Cell], fit: Typesetting) -> Iterator[str]:
    """Yield a row, and in a tight table a second one with its spreads."""
    spreads = [rf"{{\scriptsize$\pm${one.spread}}}" if one.spread else "" for one in figures]
    if fit.tight and any(spreads):
        yield _row([*map(escape, names), *(_cell(one, "", fit) for one in figures)]) + "[-1pt]"
        yield _row([""] * len(names) + spreads) + "[2pt]"
    else:
        cells = (_cell(one, spread, fit) for one, spread in zip(figures, spreads, strict=True))
        yield _row([*map(escape, names), *cells])


def _row(cells: Iterable[str]) -> str:
    return f" {SEPARATOR} ".join(cells) + r" \\"


def _cell(figure: Cell, spread: str, fit: Typesetting) -> str:
    """Return a figure with its marks. In a compact table, an arrow leaves the digits in line."""
    text, arrow = _RANK_STYLES[figure.rank] % escape(figure.text), escape("↓")
    if not fit.font:
        text += arrow if figure.worse else ""
    elif spread:
        return text + rf"\makebox[.5em][l]{{{arrow if figure.worse else ''}}}{spread}"
    elif figure.worse:
        text += rf"\rlap{{{arrow}}}"
    return rf"{text}\,{spread}" if spread else text
