"""Detect a file's format, by content first and then by name, and stream its rows if possible."""

from typing import IO

from encoderlab.io import decoding, json_rows, line_formats, sheets, sniffing
from encoderlab.io.cells import Parsed
from encoderlab.io.decoding import DataFile
from encoderlab.io.headers import AnyColumns
from encoderlab.io.roles import Roles

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_CONLL_SUFFIXES = (".conll", ".bio", ".iob")
_TABLE_SUFFIXES = (".csv", ".tsv")
_HEAD_CHARACTERS = 65_536


def parse(file: DataFile, roles: Roles) -> Parsed:
    with decoding.opened(file) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PAR1":
            from encoderlab.io import parquet  # pyarrow is slow to import

            yield from parquet.rows(file, stream, roles)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from encoderlab.io import workbooks

            yield from workbooks.rows(file, stream, roles)
        else:
            yield from _text(file, decoding.decoded(file, stream), roles)


def _text(file: DataFile, text: IO[str], roles: Roles) -> Parsed:
    sample = text.read(_HEAD_CHARACTERS)
    is_whole, sample = len(sample) < _HEAD_CHARACTERS, sample.removeprefix("\ufeff")
    head = sample.strip().splitlines() or [""]
    text.seek(0)
    start, lines = head[0], decoding.checked_lines(file, text)
    layout = _layout(file, head)
    is_table = file.suffix in _TABLE_SUFFIXES
    if isinstance(roles, AnyColumns) and roles.bare:
        if roles.of_answers and not is_table and sniffing.starts_with_json_list_line(sample):
            layout = "lines"
        elif file.suffix not in (*_CONLL_SUFFIXES, *_JSON_SUFFIXES, *_TABLE_SUFFIXES):
            layout, is_table = sniffing.layout(file, sample, is_whole, roles), True
        elif is_table and layout != "table":  # A table's cells may look like another format.
            sniffed = sniffing.layout(file, sample, is_whole, roles)
            layout = layout if sniffed == layout else "table"
    match layout:
        case "conll":
            return line_formats.conll(file, lines, roles)
        case "json":
            unclosed = file.suffix == ".json" and start.startswith("{") and not start.endswith("}")
            if start.startswith("[") or start == "{" or unclosed:
                return json_rows.document(file, text, on_one_line=len(head) == 1)
            return json_rows.json_lines(file, lines)
        case "blocks":
            return line_formats.blocks(lines, roles)
        case "lines":
            return line_formats.text_lines(lines, roles)
        case "headed lines":
            return line_formats.lines_under_header(lines)
        case "table":
            return sheets.delimited(file, lines, roles, is_table)


def _layout(file: DataFile, head: list[str]) -> sniffing.Layout:
    """Return the format from the suffix and first lines, for a file that is not plain text."""
    if file.suffix in _CONLL_SUFFIXES:
        return "conll"
    if file.suffix in _JSON_SUFFIXES or json_rows.OPENING.match("".join(head[:3])):
        return "json"
    if line_formats.BLOCK_NUMBER.fullmatch(head[0].strip()):
        return "blocks"
    return "conll" if line_formats.looks_like_conll(head[: sheets.HEADER_WITHIN]) else "table"
