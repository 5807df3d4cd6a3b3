"""Read the rows of a delimited table, whose header may come after a title or notes."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.decoding import MAX_ROW_CHARACTERS, DataFile
from encoderlab.io.roles import Roles

DELIMITERS = ",\t;|"
HEADER_WITHIN = 20  # non-empty lines
_LONGEST_HEADER, _MOST_LINES_HELD = 100_000, 10_000


def delimited(file: DataFile, lines: Iterator[str], roles: Roles, sure: bool) -> Parsed:
    """Yield a table's rows, using the delimiter and the header line that best fit the roles.

    `sure` says that the lines are known to be a table.
    """
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)
    head: dict[int, str] = {}
    filled: list[int] = []
    for number, line in enumerate(lines, 1):
        if line.strip(DELIMITERS + " \r\n"):
            filled.append(number)
        head[number] = line
        if len(filled) == HEADER_WITHIN or (filled and len(head) >= _MOST_LINES_HELD):
            break
        if len(head) > _MOST_LINES_HELD:
            del head[number]
    cuts = split_by_each_delimiter([head[number] for number in filled])
    if not filled:
        return
    cut, row, complaint = roles.header(cuts, sure)
    start, separator = 0 if row is None else filled[row], DELIMITERS[cut]
    rest = chain((line for number, line in head.items() if number > start), lines)
    if complaint:
        yield Malformed(start or 1, complaint)
    else:
        header = [roles.column("text")] if row is None else cuts[cut][row]
        trim = not roles.counts_offsets(header)
        spaced = trim or any(name.startswith(" ") for name in header)
        for found in _records(file, rest, start, separator, len(header), spaced):
            yield from (
                [found]
                if isinstance(found, Malformed)
                else row_cells(header, *found, trim, separator)
            )


def row_cells(
    header: list[str], line: int, cells: list[str], trim: bool, separator: str = ""
) -> Parsed:
    """Pair a row's cells with the header, and strip them if `trim` is set. Skip empty rows."""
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


def split_by_each_delimiter(lines: list[str]) -> list[list[list[str]]]:
    """Return the lines split into cells, once for each candidate delimiter."""
    return [[_cut(line, separator) for line in lines] for separator in DELIMITERS]


def _cut(line: str, separator: str) -> list[str]:
    """Split a line into cells, which keep a leading space if one follows every delimiter."""
    line = line[:_LONGEST_HEADER]
    first, *others = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    spaced = line.count(separator + " ") >= len(others)
    return [first, *(f" {cell}" if spaced else cell for cell in others)]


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
            taken = f", and takes the lines up to {last}" if last > first else ""
            remedy = "Put the cell in quotes and double those inside it"
            yield Malformed(first, f"a quote is not closed{taken}. {remedy}")
            continue
        joined = "a quote joins several rows. Quote the cell and double that quote"
        yield Malformed(first, joined) if tabbed > 1 else (first, cells)
