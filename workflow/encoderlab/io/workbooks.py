"""Read Excel and OpenDocument workbooks, from the sheet that has the task's columns."""

import json
import os
import subprocess
import sys
import zipfile
from collections import defaultdict
from contextlib import suppress
from typing import IO

from encoderlab.errors import InputError, nearest
from encoderlab.home import PACKAGE
from encoderlab.io import sheets
from encoderlab.io.cells import Malformed, Parsed
from encoderlab.io.decoding import DataFile
from encoderlab.io.roles import Roles

Sheet = list[tuple[int, list[str]]]  # its non-empty rows, with their numbers


def rows(file: DataFile, stream: IO[bytes], roles: Roles) -> Parsed:
    wanted = None if file.is_zipped else file.member
    book = _read(file._replace(streamed=False), stream, wanted)
    if wanted and wanted not in book:
        raise InputError(f"{file.path} has no filled sheet '{wanted}'. {nearest(wanted, book)}")
    if not (book := {wanted: book[wanted]} if wanted else book):
        return
    headers = {
        name: roles.header([[cells for _, cells in sheet[: sheets.HEADER_WITHIN]]])
        for name, sheet in book.items()
    }
    longest = max(book, key=lambda name: len(book[name]))
    fitting = [
        name
        for name, sheet in book.items()
        if not headers[name].complaint and len(sheet) >= roles.min_sheet_share * len(book[longest])
    ]
    if len(fitting) > 1:
        raise InputError(
            f"{file} has rows in several sheets: {', '.join(fitting)}. "
            f"Name each sheet that you want, as in {file}/{fitting[0]}."
        )
    name = fitting[0] if fitting else longest
    _, start, complaint = headers[name]
    number, header = book[name][start or 0]
    if complaint:
        yield Malformed(number, complaint)
        return
    body = book[name][0 if start is None else start + 1 :]
    if start is None:
        header = [roles.column("text") if cell.strip() else "" for cell in header]
    trim = not roles.counts_offsets(header)
    for number, cells in body:
        yield from sheets.row_cells(header, number, cells, trim)


def _read(file: DataFile, stream: IO[bytes], wanted: str | None) -> dict[str, Sheet]:
    if stream.read(2) == b"PK":
        _check_archive(file, stream)
    stream.seek(0)
    book, size = defaultdict(list), 0
    command = [sys.executable, "-P", "-m", "encoderlab.io.workbook_dump", wanted or ""]
    pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child:
        assert child.stdin
        assert child.stdout
        assert child.stderr
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.write(stream.read())
        for line in child.stdout:
            file.check_size(size := size + len(line))
            with suppress(ValueError):  # the last line of a process that died
                name, number, cells = json.loads(line)
                book[name].append((number, cells))
        reason = child.stderr.read().decode(errors="replace").strip()
    if reason.startswith("unreadable: ") and "limit" not in reason:
        raise InputError(f"{file} is {reason}. Save it again as .xlsx, without a password.")
    if child.returncode:
        raise InputError(
            f"{file} takes more than the limit of 2 GB to open. Delete stray cells far from "
            "the table, or save it as CSV."
        )
    return dict(book)


def _check_archive(file: DataFile, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        if not {"[Content_Types].xml", "mimetype"} & set(names):
            inside = next((name for name in names if not name.endswith("/")), "FILE")
            raise InputError(f"{file} is a zip file. Name a file inside it, as in {file}/{inside}.")
        file.check_size(sum(member.file_size for member in archive.infolist()))
