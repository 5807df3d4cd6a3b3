"""The file formats. Each yields the named cells of a row, with the line that it starts on."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import groupby, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab.data.answers import TAG
from encoderlab.data.decoding import MAX_FILE_BYTES
from encoderlab.data.roles import Roles

SEPARATORS = ",\t;|"
_BLOCK_NUMBER = re.compile(r"#\d+")
_COLUMN = re.compile(r"[^ \t\r\n]+")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
HEADER_WITHIN = 20  # lines; a title and notes may stand above the header


class Cells(NamedTuple):
    line: int
    cells: list[tuple[str, Any]]


class Malformed(NamedTuple):
    line: int
    problem: str


Parsed = Iterator[Cells | Malformed]


def parse(path: Path, lines: list[str], roles: Roles) -> Parsed:
    suffix = path.suffix.lower()
    start = next((line.lstrip() for line in lines if line.strip()), None)
    if start is None:
        return iter(())
    if suffix in (".conll", ".bio", ".iob"):
        return _conll(lines, roles)
    if suffix in _JSON_SUFFIXES and start.startswith("["):
        return _json_array(lines)
    if suffix in _JSON_SUFFIXES or start.startswith("{"):
        return _json_lines(lines)
    if _BLOCK_NUMBER.fullmatch(start.strip()):
        return _blocks(lines, roles)
    first = [columns for columns in map(str.split, lines[:HEADER_WITHIN]) if columns]
    if first and all(TAG.fullmatch(columns[-1]) for columns in first):
        return _conll(lines, roles)
    return _sheet(lines, roles)


def parallel(columns: dict[str, list[str]]) -> Parsed:
    """One file a column, one line a row."""
    for number, lines in enumerate(zip_longest(*columns.values(), fillvalue=""), 1):
        cells = [line.strip() for line in lines]
        if not any(cells):
            continue
        if "" in lines:
            sizes = ", ".join(f"{name} has {len(rows):,}" for name, rows in columns.items())
            yield Malformed(number, f"the files' lines differ in number: {sizes}. Make them equal")
            return
        yield Cells(number, list(zip(columns, cells, strict=True)))


def _blocks(lines: list[str], roles: Roles) -> Parsed:
    """UIT-ABSA: a number, a sentence and its aspects, each on a line."""
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    starts = [at for at, (_, line) in enumerate(filled) if _BLOCK_NUMBER.fullmatch(line)]
    for start, end in pairwise([*starts, len(filled)]):
        body = [line for _, line in filled[start + 1 : end]]
        if len(body) in (1, 2):
            names = roles.column("text"), roles.column("aspects")
            yield Cells(filled[start][0], list(zip_longest(names, body, fillvalue="")))
        else:
            yield Malformed(
                filled[start][0], "write a number, a sentence and its aspects, a line each"
            )


def _loads(text: str) -> Any:
    """Numbers stay as they were typed."""
    return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, strict=False)


def _object(line: int, value: Any) -> Cells | Malformed:
    if isinstance(value, dict):
        return Cells(line, list(value.items()))
    return Malformed(line, 'this is no JSON object. Write each row as {"text": …}')


def _json_lines(lines: list[str]) -> Parsed:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _object(number, _loads(line))
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "nested too deeply")
                yield Malformed(number, f"not valid JSON ({reason}). Write one object a line")


def _json_array(lines: list[str]) -> Parsed:
    """An item's number stands in for its line."""
    try:
        items = _loads("".join(lines))
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "nested too deeply")
        yield Malformed(getattr(error, "lineno", 1), f"not valid JSON ({reason}). Correct it")
    else:
        yield from (_object(number, item) for number, item in enumerate(items, 1))


def _conll(lines: list[str], roles: Roles) -> Parsed:
    """A token may itself be a space, of any kind."""
    numbered = (
        (n, _COLUMN.findall(line) if line.strip() else []) for n, line in enumerate(lines, 1)
    )
    for is_token, group in groupby(numbered, lambda row: row[1][:1] not in ([], ["-DOCSTART-"])):
        rows = list(group)
        if not is_token:
            continue
        width = max(len(columns) for _, columns in rows)
        for number, columns in rows:
            if len(columns) == width - 1 and lines[number - 1][0] in " \t":
                columns.insert(0, " ")
        if short := [number for number, columns in rows if len(columns) < 2]:
            yield Malformed(short[0], "a token or its tag is missing. Write both on each line")
        else:
            tokens, tags = ([columns[at] for _, columns in rows] for at in (0, -1))
            yield Cells(
                rows[0][0], [(roles.column("tokens"), tokens), (roles.column("tags"), tags)]
            )


def _sheet(lines: list[str], roles: Roles) -> Parsed:
    """The header is the first line that, cut at some separator, has the task's columns."""
    csv.field_size_limit(MAX_FILE_BYTES)
    filled = ((at, line) for at, line in enumerate(lines) if line.strip(SEPARATORS + " \r\n"))
    candidates = [
        (at, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for at, line in islice(filled, HEADER_WITHIN)
        for separator in SEPARATORS
    ]
    for at, separator, header in candidates:
        if found := roles.match(header):
            yield from _body(lines, at + 1, separator, header, trim="spans" not in found)
            return
    if candidates:
        first = candidates[: 3 * len(SEPARATORS)]
        at, _, header = max(first, key=lambda found: (roles.known(found[2]), _names(found[2])))
        yield Malformed(at + 1, roles.complaint(header))


def _names(cells: list[str]) -> int:
    """How much a row looks like a header."""
    return sum(0 < len(cell.strip()) <= 20 for cell in cells)


def _body(lines: list[str], skip: int, separator: str, header: list[str], trim: bool) -> Parsed:
    """Stray spaces around a cell are trimmed, unless offsets count them."""
    reader = csv.reader(
        islice(lines, skip, None), delimiter=separator, skipinitialspace=trim, strict=True
    )
    while (line := skip + reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            yield Malformed(
                line, "a quote is not closed. Put the cell in quotes and double those inside it"
            )
            continue
        own = lines[line - 1 : skip + reader.line_num]
        if separator == "\t" and sum(part.count("\t") == len(header) - 1 > 0 for part in own) > 1:
            yield Malformed(
                line, "a quote joins several rows. Quote the cell and double that quote"
            )
            continue
        cells = [cell.strip() for cell in cells] if trim else cells
        if not "".join(cells).strip() or cells == [name.strip() for name in header]:
            continue
        if "".join([*cells[len(header) :], *header[len(cells) : -1]]).strip():
            yield Malformed(
                line,
                f"{len(cells)} cells under a header of {len(header)}. "
                f"Give a row all its cells, and quote one with a line break or {separator!r}",
            )
        else:
            yield Cells(line, list(zip(header, cells + [""] * len(header), strict=False)))
