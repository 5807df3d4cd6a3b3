"""Detect whether a file without a known suffix is plain lines, a table, JSON or CoNLL.

Prose also has commas, braces and words that look like tags, so a format needs more evidence.
"""

import csv
import json
import re
from contextlib import suppress
from itertools import pairwise
from statistics import fmean
from typing import Literal

from encoderlab.errors import InputError
from encoderlab.io import json_rows, line_formats, sheets
from encoderlab.io.decoding import DataFile
from encoderlab.io.headers import AnyColumns, count_known_names, looks_like_header
from encoderlab.io.roles import listed

Layout = Literal["lines", "headed lines", "table", "json", "conll", "blocks"]

_AS_LINES = "If each line is a text, put a first line that says 'text' above them."
_LINES_SEEN = 200
_TELLING_ROWS = 8  # fewer lines of prose can look like a table by chance
_DECODER = json.JSONDecoder(strict=False, parse_int=str)
_VALUE = re.compile(r"[A-Za-z]{0,8}[-_#+]?\d[\d\s:/.,T+Z-]*|[0-9a-fA-F-]{16,}|https?://\S+")
_SHORT_NAME = re.compile(r"[\w-]{0,20}( [\w-]{1,20}){0,2}")
_TYPED_TAG = re.compile(r"[BIS]-[^\W\d_]\w.*")


def layout(file: DataFile, head: str, is_whole: bool, roles: AnyColumns) -> Layout:
    """Return the format of a file that starts with `head`, or raise if that is ambiguous."""
    lines = re.split(r"\r\n?|\n", head.strip("\r\n"))
    lines = (lines if is_whole else lines[:-1] or lines)[:_LINES_SEEN]
    if not (filled := [line for line in lines if line.strip()]):
        return "lines"
    if roles.is_single_column_header(filled[0]):
        return "table" if _is_quoted_column(lines) else "headed lines"
    if _is_json(head.strip(), filled, is_whole):
        return "json"
    if _has_blocks(filled):
        return "blocks"
    if _is_conll(file, lines):
        return "conll"
    return "table" if _is_table(file, filled, roles) else "lines"


def starts_with_json_list_line(head: str) -> bool:
    """Return whether the first line is a complete JSON list and more lines follow."""
    first, _, rest = head.strip().partition("\n")
    return bool(rest) and isinstance(_decoded(first), list)


def _decoded(line: str) -> object:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(line)
    return None


def _is_quoted_column(lines: list[str]) -> bool:
    """Return whether the lines are a one-column CSV, in which cells with commas are quoted."""
    try:
        rows = list(csv.reader([line + "\n" for line in lines], strict=True))
    except csv.Error:
        return False
    cells = [cell for row in rows for cell in row]
    return max(map(len, rows)) == 1 and cells != [line for line in lines if line]


def _is_json(head: str, filled: list[str], is_whole: bool) -> bool:
    opened = [line for line in filled if re.match(r'\s*\{\s*"', line)]
    if 2 * len(opened) > len(filled) and any(isinstance(_decoded(x), dict) for x in opened):
        return True
    if not json_rows.OPENING.match(head):
        return False
    try:
        return _DECODER.raw_decode(head)[1] == len(head)
    except RecursionError:
        return True
    except json.JSONDecodeError as error:
        cut_off = "Unterminated" in error.msg or len(head) - error.pos < 10
        is_damaged = error.lineno > 2 or head[0] + head[-1] == "[]"
        return (cut_off and not is_whole) or is_damaged or not filled[0].strip("[{ ")


def _has_blocks(filled: list[str]) -> bool:
    """Return whether the lines are UIT-ABSA blocks: a number such as #1, a sentence, aspects."""
    numbered = [bool(line_formats.BLOCK_NUMBER.fullmatch(line.strip())) for line in filled]
    thirds = [line.strip() for line, heads in zip(filled[2:], numbered, strict=False) if heads]
    braced = [line for line in thirds if re.fullmatch(r"(\{[^{}]*\}[\s,;]*)+", line)]
    return numbered[0] and bool(braced) and 4 * sum(numbered) >= len(filled)


def _is_conll(file: DataFile, lines: list[str]) -> bool:
    if not line_formats.looks_like_conll(lines[: sheets.HEADER_WITHIN]):
        return False
    held = [line_formats.holds_a_token(line) for line in lines]
    tokens = [line for line, holds in zip(lines, held, strict=True) if holds]
    rows = [[" ", *line.split()] if line[0].isspace() else line.split() for line in tokens]
    if all("\t" in line for line in tokens):
        return True
    width, tags = len(rows[0]), [row[-1] for row in rows]
    if width < 2 or fmean(len(row) == width for row in rows) < 0.9:
        return False
    continued = any(a[0] == "B" and b[0] in "IML" and a[1:] == b[1:] for a, b in pairwise(tags))
    typed = any(_TYPED_TAG.fullmatch(tag) for tag in tags)
    in_sentences = not all(held) and any(a and b for a, b in pairwise(held))
    between = [cell.isalpha() and not cell.isupper() for row in rows for cell in row[1:-1]]
    if 2 * sum(between) > len(between):  # Words stand where CoNLL has parts of speech.
        return typed and (continued or in_sentences)
    if continued or typed or ("O" in tags and (in_sentences or between)):
        return True
    if "O" not in tags or all(len(row[0]) > 4 and not row[0].isascii() for row in rows):
        return False
    if len(rows) >= 8 or all(len(row[0]) == 1 for row in rows):
        return True
    raise InputError(
        f"{file} may be CoNLL or one text a line, since each line is a word and a tag. "
        f"If it is CoNLL, give it a name that ends in .conll. {_AS_LINES}"
    )


def _is_table(file: DataFile, filled: list[str], roles: AnyColumns) -> bool:
    if roles.named:
        return True
    cuts = sheets.split_by_each_delimiter(filled[: sheets.HEADER_WITHIN])
    cut, at, complaint = roles.header(cuts)
    if at is None or complaint or len(header := cuts[cut][at]) < 2:
        return False
    separator, usual = sheets.DELIMITERS[cut], count_known_names(header)
    below = [line + "\n" for line in filled[at + 1 :]]
    rows = list(csv.reader(below, delimiter=separator, skipinitialspace=True))
    body = [row for row in rows if len(row) == len(header)]
    regular = len(body) / len(rows) if rows else 0
    is_spaced = any(name.startswith(" ") for name in header)
    if usual > 1:
        return regular >= 0.5 or (not at and (usual == len(header) or not is_spaced))
    if regular < (0.5 if usual else 0.8) or not looks_like_header(header, body):
        return False
    columns = list(zip(header, zip(*body, strict=True), strict=True))
    heads_prose = any(2 * len(name) <= fmean(map(len, cells)) for name, cells in columns)
    if len(body) > 1 and any(_heads_values(name, cells) for name, cells in columns):
        if usual or is_spaced:
            return bool(usual)
        if any(_numbers_rows(cells) for _, cells in columns):
            return True
        has_signs = True
    elif is_spaced or not all(_SHORT_NAME.fullmatch(name) for name in header):
        return bool(usual) and not is_spaced and regular >= 0.8
    else:
        has_classes = any(2 * len(set(cells)) <= len(cells) for _, cells in columns)
        is_quoted = any(separator in cell for row in body for cell in row)
        has_signs = is_quoted or (heads_prose and (has_classes or separator == "\t"))
    if usual or (has_signs and len(body) >= _TELLING_ROWS and regular >= 0.95):
        return True
    if has_signs or separator == "\t" or (heads_prose and regular == 1 and len(body) > 1):
        raise InputError(
            f"{file} may be a table with the columns {listed(header)}, or one text a line. If it "
            "is a table, give it a name that ends in .csv, or name its column with --text (for "
            f"`score`, --column). {_AS_LINES}"
        )
    return False


def _numbers_rows(cells: tuple[str, ...]) -> bool:
    """Return whether a column holds consecutive row numbers, from 0 or from 1."""
    return any(cells == tuple(str(first + at) for at in range(len(cells))) for first in (0, 1))


def _heads_values(name: str, cells: tuple[str, ...]) -> bool:
    """Return whether a column has a word as its name and only numbers, dates, ids or URLs."""
    values = [cell.strip() for cell in cells if cell.strip()]
    return (
        bool(values) and not _VALUE.fullmatch(name.strip()) and all(map(_VALUE.fullmatch, values))
    )
