"""Rows under a header, which a title and notes may stand above."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from encoderlab.data.cells import Cells, Malformed, Parsed
from encoderlab.data.decoding import MAX_ROW_CHARACTERS, DataFile
from encoderlab.data.roles import Roles

SEPARATORS = ",\t;|"
HEADER_WITHIN = 20  # filled lines
_LONGEST_HEADER, _MOST_LINES_HELD = 100_000, 10_000


def delimited(file: DataFile, lines: Iterator[str], roles: Roles) -> Parsed:
    """The header is the line that, cut at some separator, fits the roles best."""
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)
    head: dict[int, str] = {}
    filled: list[int] = []
    for number, line in enumerate(lines, 1):
        filled += [number] * bool(line.strip(SEPARATORS + " \r\n"))
        if filled:
            head[number] = line
        if len(filled) == HEADER_WITHIN or len(head) == _MOST_LINES_HELD:
            break
    if not head:
        return
    places = [(number, separator) for number in filled for separator in SEPARATORS]
    candidates = [_cut(head[number][:_LONGEST_HEADER], separator) for number, separator in places]
    best = roles.header(candidates)
    (start, separator), header = places[best], candidates[best]
    if complaint := roles.complaint(header):
        yield Malformed(start, complaint)
        return
    rest = chain((line for number, line in head.items() if number > start), lines)
    trim = not roles.counts_offsets(header)
    for row in _records(file, rest, start, separator, len(header), trim):
        yield from [row] if isinstance(row, Malformed) else under(header, *row, trim, separator)


def under(
    header: list[str], line: int, cells: list[str], trim: bool, separator: str = ""
) -> Parsed:
    """Stray spaces around a cell are trimmed, unless offsets count them."""
    trimmed = [cell.strip() for cell in cells]
    if not any(trimmed) or trimmed == [name.strip() for name in header]:
        return
    if "".join([*cells[len(header) :], *header[len(cells) : -1]]).strip():
        yield Malformed(
            line,
            f"{len(cells)} cells under a header of {len(header)}. "
            f"Give a row all its cells, and quote one with a line break or {separator!r}",
        )
    else:
        whole = (trimmed if trim else cells) + [""] * len(header)
        yield Cells(line, list(zip(header, whole, strict=False)))


def _cut(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _records(
    file: DataFile, lines: Iterable[str], before: int, separator: str, width: int, trim: bool
) -> Iterator[tuple[int, list[str]] | Malformed]:
    first, size, tabbed = before + 1, 0, 0

    def watched() -> Iterator[str]:
        nonlocal size, tabbed
        for line in lines:
            size += len(line)
            tabbed += separator == "\t" and line.count("\t") == width - 1 > 0
            if size > MAX_ROW_CHARACTERS:
                raise file.row_too_long(first)
            yield line

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=trim, strict=True)
    while True:
        first, size, tabbed = before + reader.line_num + 1, 0, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield Malformed(
                first, "a quote is not closed. Put the cell in quotes and double those inside it"
            )
            continue
        joined = "a quote joins several rows. Quote the cell and double that quote"
        yield Malformed(first, joined) if tabbed > 1 else (first, cells)
