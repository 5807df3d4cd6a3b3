"""Read formats without a header: CoNLL, UIT-ABSA blocks, parallel files and one text per line."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, islice, zip_longest

from encoderlab.errors import InputError
from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.decoding import MAX_TEXT_CHARACTERS, DataFile
from encoderlab.io.roles import Roles
from encoderlab.text.tags import TAG

BLOCK_NUMBER = re.compile(r"#\d+")
_COLUMN = re.compile(r"[^ \t\r\n]+")
_COMMENT = re.compile(r"# \S+ = |# id [\w-]{8}|-DOCSTART-\s")


def text_lines(lines: Iterable[str], roles: Roles) -> Parsed:
    """Yield each line as a text, even an empty one, so that predictions line up with the input."""
    for number, line in enumerate(lines, 1):
        yield Cells(number, [(roles.column("text"), line.rstrip("\r\n"))])


def lines_under_header(lines: Iterable[str]) -> Parsed:
    """Yield each line as one cell, under the column name on the first non-empty line."""
    numbered = enumerate(lines, 1)
    name = next((line.strip() for _, line in numbered if line.strip()), "")
    for number, line in numbered:
        yield Cells(number, [(name, line.rstrip("\r\n"))])


def parallel(columns: dict[str, Iterator[str]]) -> Parsed:
    """Yield rows from parallel files, where each file is a column and each line a row."""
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
    """Yield rows from UIT-ABSA blocks of three lines: a number, a sentence and its aspects."""
    filled = ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())
    marked = ((number if BLOCK_NUMBER.fullmatch(line) else 0, line) for number, line in filled)
    carried = accumulate(marked, lambda last, row: (row[0] or last[0], row[1]))
    for start, group in groupby(carried, lambda row: row[0]):
        if len(body := [line for _, line in islice(group, 1, 4)]) in (1, 2):
            names = roles.column("text"), roles.column("aspects")
            yield Cells(start, list(zip_longest(names, body, fillvalue="")))
        else:
            yield Malformed(start, "write a number, a sentence and its aspects, a line each")


def looks_like_conll(head: list[str]) -> bool:
    rows = [line.split() for line in head if holds_a_token(line)]
    tags = {row[-1] for row in rows}
    return (
        all(map(TAG.fullmatch, tags))
        and (len(rows) > 1 or any("-" in tag for tag in tags))
        and not all(TAG.fullmatch(row[0]) for row in rows)
    )


def conll(file: DataFile, lines: Iterable[str], roles: Roles) -> Parsed:
    for is_token, group in groupby(enumerate(lines, 1), lambda row: holds_a_token(row[1])):
        if not is_token:
            continue
        first, line = next(group)
        sentence = [line, *(line for _, line in islice(group, MAX_TEXT_CHARACTERS))]
        if len(sentence) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{file}, line {first}: a text may have {MAX_TEXT_CHARACTERS:,} characters, and "
                "this one has more. Put an empty line after each sentence."
            )
        rows = _columns(sentence)
        if short := [at for at, columns in enumerate(rows) if len(columns) < 2]:
            yield Malformed(
                first + short[0], "a token or its tag is missing. Write both on each line"
            )
        else:
            tokens, tags = ([columns[at] for columns in rows] for at in (0, -1))
            yield Cells(first, [(roles.column("tokens"), tokens), (roles.column("tags"), tags)])


def _columns(sentence: list[str]) -> list[list[str]]:
    """Split CoNLL lines into columns. A token may be whitespace or, between tabs, contain it."""
    rows = [_COLUMN.findall(line) for line in sentence]
    widths = {len(columns) for columns in rows}
    if all("\t" in line.strip("\r\n") for line in sentence) and (len(widths) > 1 or len(rows) < 3):
        tokens = (line.partition("\t")[0].strip(" ") or " " for line in sentence)
        return [
            [token, *(columns if token == " " else columns[1:])]
            for token, columns in zip(tokens, rows, strict=True)
        ]
    widest = max(widths)
    return [
        [" ", *columns] if len(columns) == widest - 1 and line[0] in " \t" else columns
        for line, columns in zip(sentence, rows, strict=True)
    ]


def holds_a_token(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line + "\n")
