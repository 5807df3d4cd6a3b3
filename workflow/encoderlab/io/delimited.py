"""Read CSV and TSV with the csv module, which tells the line that each row starts on."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from encoderlab.io.cells import Malformed, Parsed
from encoderlab.io.data_file import MAX_ROW_CHARACTERS, DataFile
from encoderlab.io.headers import ROWS_SEEN, Header, find_header, named_cells
from encoderlab.io.roles import Roles

_SEPARATORS, _CHARACTERS_SEEN = ",\t;|", 200_000
_BARE_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t]|"")*+"(?:\t|\r?$))')  # it opens no quoted cell


def layout(file: DataFile, roles: Roles) -> tuple[Header, str, int] | None:
    """Return the header that fits best, with its separator and its line, unless all is empty."""
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)
    filled = (row for row in enumerate(file.lines(), 1) if row[1].strip(_SEPARATORS + " \r\n"))
    head, size = {}, 0
    for number, line in islice(filled, ROWS_SEEN):
        head[number] = line[:_CHARACTERS_SEEN]
        if (size := size + len(line)) > _CHARACTERS_SEEN and len(head) > 3:
            break
    headers = {
        separator: find_header([_cut(x, separator) for x in head.values()], roles, file.header)
        for separator in ("\t" if file.format == "tsv" else _SEPARATORS)
        if head
    }

    def merit(separator: str) -> float:
        """Return the header's fit, with a bonus for being real, on line 1 or cut at tabs."""
        _, at, exists, fit = headers[separator]
        return fit + 0.1 * min(1, fit) * (exists + (not at) + (separator == "\t"))

    if not (best := max(headers, key=merit, default=None)):
        return None
    return headers[best], best, list(head)[headers[best].at]


def rows(file: DataFile, roles: Roles) -> Parsed:
    if not (found := layout(file, roles)):
        return
    header, separator, line = found
    file.header, file.format = header.exists, "tsv" if separator == "\t" else "csv"
    is_spaced = not roles.keeps_spaces(header.names) or any(x[:1] == " " for x in header.names)
    before = line if header.exists else line - 1
    records = _records(file, before, separator, len(header.names), is_spaced)
    yield from named_cells(header, line, records, roles)


def _cut(line: str, separator: str) -> list[str]:
    """Split a line into cells, which keep a leading space if one follows every separator."""
    quote = None if separator == "\t" and _BARE_QUOTE.search(line) else '"'
    [[first, *others]] = csv.reader(
        [line], delimiter=separator, quotechar=quote, skipinitialspace=True
    )
    is_spaced = line.count(separator + " ") >= len(others)
    return [first, *(f" {cell}" if is_spaced else cell for cell in others)]


def _is_unquoted(lines: Iterator[str], width: int) -> bool:
    """Tell whether a TSV's quotes are text, as in GLUE. Cells of several lines speak against it."""
    evidence = 0
    for line in filter(str.strip, lines):
        evidence += bool(_BARE_QUOTE.search(line)) if line.count("\t") == width - 1 else -1
    return evidence > 0


def _records(
    file: DataFile, before: int, separator: str, width: int, is_spaced: bool
) -> Iterator[tuple[int, list[str]] | Malformed]:
    size = first = 0

    def watched() -> Iterator[str]:
        nonlocal size
        for line in islice(file.lines(), before, None):
            if (size := size + len(line)) > MAX_ROW_CHARACTERS:
                raise file.row_too_long(first)
            yield line

    has_tabs = separator == "\t" and width > 1
    is_unquoted = has_tabs and _is_unquoted(islice(file.lines(), before, None), width)
    quote = None if is_unquoted else '"'
    reader = csv.reader(
        watched(), delimiter=separator, quotechar=quote, skipinitialspace=is_spaced, strict=True
    )
    while True:
        first, size = before + reader.line_num + 1, 0
        try:
            cells = next(reader)
            if has_tabs and any("\n" in x and x.count("\t") >= width - 1 for x in cells):
                raise csv.Error  # a stray quote has joined several rows
            yield first, cells
        except StopIteration:
            return
        except csv.Error:
            last = before + reader.line_num
            taken = f", and takes the lines up to {last}" if last > first else ""
            remedy = "Put the cell in quotes and double those inside it"
            yield Malformed(first, f"a quote is not closed{taken}. {remedy}")
