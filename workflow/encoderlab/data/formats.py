"""Telling a file's format, by its content before its name. All but workbooks are streamed."""

from typing import IO

from encoderlab.data import decoding, json_rows, line_formats, sheets
from encoderlab.data.cells import Parsed
from encoderlab.data.decoding import DataFile
from encoderlab.data.roles import Roles

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_HEAD_CHARACTERS = 65_536


def parse(file: DataFile, roles: Roles) -> Parsed:
    with decoding.opened(file) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PAR1":
            from encoderlab.data import parquet  # pyarrow is slow to import

            yield from parquet.rows(file, stream, roles)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from encoderlab.data import workbooks

            yield from workbooks.rows(file, stream, roles)
        else:
            yield from _text(file, decoding.decoded(file, stream), roles)


def _text(file: DataFile, text: IO[str], roles: Roles) -> Parsed:
    head = text.read(_HEAD_CHARACTERS).removeprefix("\ufeff").strip().splitlines() or [""]
    text.seek(0)
    start, lines = head[0], decoding.lines_of(file, text)
    if file.suffix in (".conll", ".bio", ".iob"):
        return line_formats.conll(file, lines, roles)
    if file.suffix in _JSON_SUFFIXES or json_rows.OPENING.match("".join(head[:3])):
        unclosed = file.suffix == ".json" and start.startswith("{") and not start.endswith("}")
        if start.startswith("[") or start == "{" or unclosed:
            return json_rows.document(file, text, on_one_line=len(head) == 1)
        return json_rows.one_a_line(file, lines)
    if line_formats.BLOCK_NUMBER.fullmatch(start.strip()):
        return line_formats.blocks(lines, roles)
    if line_formats.looks_like_conll(head[: sheets.HEADER_WITHIN]):
        return line_formats.conll(file, lines, roles)
    return sheets.delimited(file, lines, roles)
