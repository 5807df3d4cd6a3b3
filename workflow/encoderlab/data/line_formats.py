"""Formats without a header: CoNLL, UIT-ABSA's blocks, parallel files and bare texts."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, islice, zip_longest

from encoderlab.data.cells import Cells, Malformed, Parsed
from encoderlab.data.decoding import MAX_TEXT_CHARACTERS, DataFile
from encoderlab.data.roles import Roles
from encoderlab.errors import InputError

BLOCK_NUMBER = re.compile(r"#\d+")
_COLUMN = re.compile(r"[^ \t\r\n]+")
_COMMENT = re.compile(r"# \S+ = |-DOCSTART-\s")


def bare(lines: Iterable[str], roles: Roles) -> Parsed:
    """An empty line is a text too, so that answers stay beside their lines."""
    for number, line in enumerate(lines, 1):
        yield Cells(number, [(roles.column("text"), line.rstrip("\r\n"))])


def parallel(columns: dict[str, Iterator[str]]) -> Parsed:
    """One file a column, one line a row."""
    for number, lines in enumerate(zip_longest(*columns.values(), fillvalue=""), 1):
        cells = [line.strip() for line in lines]
        if not any(cells):
            continue
        if "" in lines:
            ended = list(columns)[lines.index("")]
            yield Malformed(
                number, f"the files' lines differ in number: {ended} has ended. Make them equal"
            )
            return
        yield Cells(number, list(zip(columns, cells, strict=True)))


def blocks(lines: Iterable[str], roles: Roles) -> Parsed:
    """UIT-ABSA: a number, a sentence and its aspects, each on a line."""
    filled = ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())
    marked = ((number if BLOCK_NUMBER.fullmatch(line) else 0, line) for number, line in filled)
    carried = accumulate(marked, lambda last, row: (row[0] or last[0], row[1]))
    for start, group in groupby(carried, lambda row: row[0]):
        if len(body := [line for _, line in islice(group, 1, 4)]) in (1, 2):
            names = roles.column("text"), roles.column("aspects")
            yield Cells(start, list(zip_longest(names, body, fillvalue="")))
        else:
            yield Malformed(start, "write a number, a sentence and its aspects, a line each")


def conll(file: DataFile, lines: Iterable[str], roles: Roles) -> Parsed:
    """A token may itself be a space, of any kind."""
    numbered = enumerate(lines, 1)
    for is_token, group in groupby(numbered, lambda row: _holds_a_token(row[1])):
        if not is_token:
            continue
        first, tokens, tags, widths = 0, [], [], []
        for number, line in islice(group, MAX_TEXT_CHARACTERS + 1):
            first = first or number
            columns = _COLUMN.findall(line)
            tokens.append(columns[0])
            tags.append(columns[-1])
            widths.append(-len(columns) if line[0] in " \t" else len(columns))
        widest = max(map(abs, widths))
        if len(tokens) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{file}, line {first}: a text may have {MAX_TEXT_CHARACTERS:,} characters, and "
                "this one has more. Put an empty line after each sentence."
            )
        blank = {at for at, width in enumerate(widths) if width == 1 - widest}
        tokens = [" " if at in blank else token for at, token in enumerate(tokens)]
        for at in (at for at, width in enumerate(widths) if abs(width) < 2 and at not in blank):
            yield Malformed(first + at, "a token or its tag is missing. Write both on each line")
            break
        else:
            yield Cells(first, [(roles.column("tokens"), tokens), (roles.column("tags"), tags)])


def _holds_a_token(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)
