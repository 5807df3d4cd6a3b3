"""Read Excel and OpenDocument workbooks with calamine, from the sheet that has the columns.

calamine holds a sheet as a dense grid, so one stray cell in a far corner could exhaust the
memory. It therefore runs in a process of its own, which is this module, under a memory limit.
"""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from encoderlab.errors import InputError, nearest
from encoderlab.home import PACKAGE
from encoderlab.io.cells import Parsed, as_text
from encoderlab.io.data_file import MAX_FILE_BYTES, DataFile
from encoderlab.io.headers import ROWS_SEEN, find_header, named_cells
from encoderlab.io.roles import Roles

MAX_MEMORY = 2_000_000_000
NOTES_SHARE = 0.2  # a sheet with fewer rows than this share of the longest is taken for notes

Sheet = list[tuple[int, list[str]]]  # its non-empty rows, with their numbers


def rows(file: DataFile, roles: Roles) -> Parsed:
    wanted = None if file.is_zipped else file.member
    book = _workbook(replace(file, streamed=False), wanted or "")
    if wanted and wanted not in book:
        raise InputError(f"{file.path} has no filled sheet '{wanted}'. {nearest(wanted, book)}")
    headers = {
        name: find_header([cells for _, cells in sheet[:ROWS_SEEN]], roles, file.header)
        for name, sheet in book.items()
        if wanted in (None, name)
    }
    if not (longest := max(headers, key=lambda name: len(book[name]), default=None)):
        return
    least = 0 if roles.shapes else NOTES_SHARE * len(book[longest])
    fitting = [
        x for x in headers if not roles.complaint(headers[x].names) and len(book[x]) >= least
    ]
    if len(fitting) > 1:
        raise InputError(
            f"{file} has rows in several sheets: {', '.join(fitting)}. "
            f"Name each sheet that you want, as in {file}/{fitting[0]}."
        )
    sheet, header = book[name := (fitting or [longest])[0]], headers[name]
    file.header = header.exists
    yield from named_cells(header, sheet[header.at][0], sheet[header.at + header.exists :], roles)


def sheet_names(file: DataFile) -> list[str]:
    return list(_workbook(file, ""))


def _workbook(file: DataFile, wanted: str) -> dict[str, Sheet]:
    with file.open() as stream:
        if (content := stream.read()).startswith(b"PK"):
            members = {one.filename: one.file_size for one in zipfile.ZipFile(stream).infolist()}
            if not {"[Content_Types].xml", "mimetype"} & members.keys():
                inside = f"{file}/{max(members, key=members.__getitem__, default='FILE')}"
                raise InputError(f"{file} is a zip file. Name a file inside it, as in {inside}.")
            file.check_size(sum(members.values()))
    command = [sys.executable, "-P", "-m", __name__, wanted]
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    child = subprocess.run(command, input=content, capture_output=True, env=environment)
    if child.returncode:
        raise InputError(
            f"{file} takes more than the limit of 2 GB to open. Delete stray cells far from "
            "the table, or save it as CSV."
        )
    if isinstance(book := json.loads(child.stdout), int):
        file.check_size(book)
    if isinstance(book, str):
        raise InputError(f"{file} is unreadable: {book}. Save it as .xlsx, without a password.")
    return dict(book)


def _sheets(content: bytes, wanted: str) -> Iterator[tuple[str, Sheet]]:
    """Yield the filled sheets that are visible or wanted. pandas would lose the merged cells."""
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
            filled = [
                (n, list(map(_cell, row))) for n, row in enumerate(grid, 1) if set(row) - {""}
            ]
            yield from [(about.name, filled)] if filled else []


def _cell(value: object) -> str:
    return str(value).upper() if isinstance(value, bool) else as_text(value) or ""


if __name__ == "__main__":  # It prints the sheets, or their size if too large, or an error.
    import python_calamine as calamine

    with suppress(ImportError, ValueError):  # Windows has no such limit; or a lower one holds
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        found = json.dumps(dict(_sheets(sys.stdin.buffer.read(), sys.argv[1])), ensure_ascii=False)
    except calamine.CalamineError as error:
        found = json.dumps(str(error))
        if "limit" in found:
            raise
    sys.stdout.buffer.write((found if len(found) <= MAX_FILE_BYTES else str(len(found))).encode())
