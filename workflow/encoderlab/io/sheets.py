"""Rows under a header, which a title and notes may stand above."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.decoding import MAX_ROW_CHARACTERS, DataFile
from encoderlab.io.roles import Roles

SEPARATORS = ",\t;|"
HEADER_WITHIN = 20  # filled lines
_LONGEST_HEADER, _MOST_LINES_HELD = 100_000, 10_000


def delimited(file: DataFile, lines: Iterator[str], roles: Roles, sure: bool) -> Parsed:
    """The header is the line that, cut at some separator, fits the roles best.

    Unless `sure`, the lines may be no table.
    """
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)
    head: dict[int, str] = {}
    filled: list[int] = []
    for number, line in enumerate(lines, 1):
        filled += [number] * bool(line.strip(SEPARATORS + " \r\n"))
        head[number] = line
        if len(filled) == HEADER_WITHIN or (filled and len(head) >= _MOST_LINES_HELD):
            break
        if len(head) > _MOST_LINES_HELD:
            del head[number]
    cuts = cuts_of([head[number] for number in filled])
    if not filled:
        return
    cut, row, complaint = roles.header(cuts, sure)
    start, separator = 0 if row is None else filled[row], SEPARATORS[cut]
    rest = chain((line for number, line in head.items() if number > start), lines)
    if complaint:
        yield Malformed(start or 1, complaint)
    else:
        header = [roles.column("text")] if row is None else cuts[cut][row]
        trim = not roles.counts_offsets(header)
        spaced = trim or any(name.startswith(" ") for name in header)
        for found in _records(file, rest, start, separator, len(header), spaced):
            yield from (
                [found] if isinstance(found, Malformed) else under(header, *found, trim, separator)
            )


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


def cuts_of(lines: list[str]) -> list[list[list[str]]]:
    """Return the lines as each of the separators cuts them."""
    return [[_cut(line, separator) for line in lines] for separator in SEPARATORS]


def _cut(line: str, separator: str) -> list[str]:
    """With the space after each separator, where the line has those."""
    line = line[:_LONGEST_HEADER]
    first, *others = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    spaced = line.count(separator + " ") >= len(others)
    return [first, *(" " * spaced + cell for cell in others)]


def _records(
    file: DataFile, lines: Iterable[str], before: int, separator: str, width: int, spaced: bool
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

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=spaced, strict=True)
    while True:
        first, size, tabbed = before + reader.line_num + 1, 0, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = before + reader.line_num
            taken = f", and takes the lines up to {last}" * (last > first)
            remedy = "Put the cell in quotes and double those inside it"
            yield Malformed(first, f"a quote is not closed{taken}. {remedy}")
            continue
        joined = "a quote joins several rows. Quote the cell and double that quote"
        yield Malformed(first, joined) if tabbed > 1 else (first, cells)
