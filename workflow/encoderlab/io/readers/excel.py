"""Read Excel and OpenDocument workbooks with calamine, from the sheet that has the columns.

calamine holds a sheet as a dense grid, so one stray cell in a far corner could exhaust the
memory. It therefore runs in a process of its own, which is this module, under a memory limit.
That process leaves the rows in a temporary file, from which they are read one at a time.
"""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date, time
from tempfile import TemporaryFile
from typing import IO, Any

from encoderlab.errors import InputError, nearest
from encoderlab.home import PACKAGE
from encoderlab.io.data_file import MAX_FILE_BYTES, DataFile
from encoderlab.io.headers import ROWS_SEEN, Header, find_header, heads_texts
from encoderlab.io.parsed_rows import Boolean, Moment, Parsed, as_text, as_typed_text
from encoderlab.io.roles import Roles
from encoderlab.io.table_rows import named_cells

MAX_MEMORY = 2_000_000_000
NOTES_SHARE = 0.2  # a sheet with fewer rows than this share of the longest is taken for notes

_Row = tuple[int, list[str]]  # its number, and its cells


class SeveralSheets(InputError):
    def __init__(self, file: DataFile, names: list[str]) -> None:
        super().__init__(
            f"{file} has rows in several sheets: {', '.join(names)}. "
            f"Name each sheet that you want, as in {file}/{names[0]}."
        )
        self.names = names


@dataclass
class _Sheet:
    start: int  # where its rows begin in the temporary file
    size: int = 0  # the number of its rows that are not empty
    head: list[_Row] = field(default_factory=list)  # the first of those


def rows(file: DataFile, roles: Roles) -> Parsed:
    wanted = None if file.is_zipped else file.member
    with _workbook(replace(file, streamed=False), wanted or "") as (book, spool):
        if wanted and wanted not in book:
            raise InputError(f"{file.path} has no filled sheet '{wanted}'. {nearest(wanted, book)}")
        headers = {
            name: find_header([cells for _, cells in sheet.head], roles, file.header)
            for name, sheet in book.items()
            if wanted in (None, name)
        }
        if not headers:
            return
        sheet, header = book[name := _chosen(file, roles, book, headers)], headers[name]
        line = sheet.head[header.at][0]
        body = _rows_from(line + header.exists, sheet, spool, roles.typed)
        yield from named_cells(file, header, line, body, roles, ",")


def _chosen(
    file: DataFile, roles: Roles, book: dict[str, _Sheet], headers: dict[str, Header]
) -> str:
    """Return the name of the only sheet that has the columns, or else of the longest."""
    usable = [name for name, header in headers.items() if not roles.complaint(header.names)]
    below = {x: [cells for _, cells in book[x].head[headers[x].at + 1 :]] for x in usable}
    expected = [name for name in usable if heads_texts(headers[name].names, below[name], roles)]
    longest = max(expected or headers, key=lambda name: book[name].size)
    least = 0 if roles.shapes else NOTES_SHARE * book[longest].size
    if len(fitting := [name for name in expected or usable if book[name].size >= least]) > 1:
        raise SeveralSheets(file, fitting)
    return (fitting or [longest])[0]


def _rows_from(first: int, sheet: _Sheet, spool: IO[bytes], typed: bool) -> Iterator[_Row]:
    """Yield a sheet's rows from the row number `first` to its last filled one, empty ones too."""
    spool.seek(sheet.start)
    for _ in range(sheet.size):
        number, cells = _row(spool.readline(), typed)
        if number >= first:
            yield from ((empty, []) for empty in range(first, number))
            yield number, cells
            first = number + 1


def _row(line: bytes, typed: bool = False) -> _Row:
    number, values = json.loads(line)
    return number, [_cell(value, typed) for value in values]


def _cell(value: object, typed: bool) -> str:
    match value:
        case bool():
            return (Boolean if typed else str)(str(value).upper())
        case {"moment": text}:
            return (Moment if typed else str)(text)
    return (as_typed_text if typed else as_text)(value) or ""


def sheet_names(file: DataFile) -> list[str]:
    with _workbook(file, "") as (book, _):
        return list(book)


@contextmanager
def _workbook(file: DataFile, wanted: str) -> Iterator[tuple[dict[str, _Sheet], IO[bytes]]]:
    """Yield the filled sheets by name, and the temporary file that has their rows."""
    book: dict[str, _Sheet] = {}
    with TemporaryFile() as spool:
        _unpack(file, wanted, spool)
        spool.seek(0)
        for line in iter(spool.readline, b""):
            match json.loads(line) if line.startswith(b"{") else None:
                case {"sheet": name}:
                    sheet = book[name] = _Sheet(spool.tell())
                case {"size": size}:
                    file.check_size(size)
                case {"error": error}:
                    remedy = "Save it as .xlsx, without a password"
                    raise InputError(f"{file} is unreadable: {error}. {remedy}.")
                case _:
                    sheet.head += [_row(line)] if sheet.size < ROWS_SEEN else []
                    sheet.size += 1
        yield book, spool


def _unpack(file: DataFile, wanted: str, spool: IO[bytes]) -> None:
    with file.open() as stream:
        if (content := stream.read()).startswith(b"PK"):
            members = {one.filename: one.file_size for one in zipfile.ZipFile(stream).infolist()}
            if not {"[Content_Types].xml", "mimetype"} & members.keys():
                inside = f"{file}/{max(members, key=members.__getitem__, default='FILE')}"
                raise InputError(f"{file} is a zip file. Name a file inside it, as in {inside}.")
            file.check_size(sum(members.values()))
    command = [sys.executable, "-P", "-m", __name__, wanted]
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    streams: dict[str, Any] = {"stdout": spool, "stderr": subprocess.DEVNULL}
    if subprocess.run(command, input=content, env=environment, **streams).returncode:
        raise InputError(
            f"{file} takes more than the limit of 2 GB to open. Delete stray cells far from "
            "the table, or save it as CSV."
        )


def _records(content: bytes, wanted: str) -> Iterator[object]:
    """Yield the name and the filled rows of each sheet that is visible or wanted.

    pandas would lose the merged cells.
    """
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in book.sheets_metadata:
        is_shown = about.visible == calamine.SheetVisibleEnum.Visible or about.name == wanted
        if is_shown and about.typ == calamine.SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name)
            grid = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                for row in (
                    row for row in grid[top + 1 : bottom + 1] if left < len(row) and any(row)
                ):
                    row[left] = grid[top][left]  # a cell that is merged downwards is in each row
            if filled := [(n, row) for n, row in enumerate(grid, 1) if set(row) - {""}]:
                yield {"sheet": about.name}
                yield from filled


def _as_json(value: object) -> object:
    return {"moment": str(value)} if isinstance(value, date | time) else str(value)


def _print(records: Iterator[object]) -> None:
    """Print a line of JSON for each record. If they are too large, end with their size so far."""
    size = 0
    for record in records:
        line = json.dumps(record, ensure_ascii=False, default=_as_json)
        if (size := size + len(line)) > MAX_FILE_BYTES:
            _print(iter([{"size": size}]))
            return
        sys.stdout.buffer.write(line.encode() + b"\n")


if __name__ == "__main__":
    import python_calamine as calamine

    with suppress(ImportError, ValueError):  # Windows has no such limit; or a lower one holds
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        _print(_records(sys.stdin.buffer.read(), sys.argv[1]))
    except calamine.CalamineError as error:
        if "limit" in str(error):
            raise
        _print(iter([{"error": str(error)}]))
