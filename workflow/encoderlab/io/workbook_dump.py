"""Read a workbook from standard input, and print each row as JSON: [sheet, number, cells].

This runs in a subprocess with a memory limit. calamine holds each sheet as a dense
grid, so one stray cell in a far corner could otherwise exhaust the memory.
"""

import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from encoderlab.io.cells import as_text

MAX_MEMORY = 2_000_000_000


def dump(content: bytes, wanted: str) -> None:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in book.sheets_metadata:
        shown = about.visible == SheetVisibleEnum.Visible or about.name == wanted
        if not (shown and about.typ == SheetTypeEnum.WorkSheet):
            continue
        sheet = book.get_sheet_by_name(about.name)
        rows = sheet.to_python(skip_empty_area=False)
        # A cell that is merged downwards belongs to each of its rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and any(row):
                    row[left] = rows[top][left]
        for number, row in enumerate(rows, 1):
            if any(cell != "" for cell in row):
                cells = [str(c).upper() if isinstance(c, bool) else as_text(c) or "" for c in row]
                line = json.dumps([about.name, number, cells], ensure_ascii=False)
                sys.stdout.buffer.write(line.encode() + b"\n")


if __name__ == "__main__":
    if sys.platform != "win32":  # which has no such cap
        import resource

        with suppress(ValueError):  # a lower cap is in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        dump(sys.stdin.buffer.read(), sys.argv[1])
    except CalamineError as error:
        sys.exit(f"unreadable: {error}")
