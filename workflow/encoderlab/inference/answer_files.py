"""Write a user's rows with a model's answers beside them, as CSV, TSV, Excel or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.text.examples import Answer
from encoderlab.text.wording import as_spreadsheet_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_576, 32_767
# Unlike 007 or a long id, which Excel would change.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d{0,10})(\.\d+)?(e-\d+)?)?")

Cells = Sequence[tuple[str, Any]]
Row = tuple[Cells, dict[str, Any]]  # the user's cells, and a prediction or an `error`


def check_target(path: Path, rows: int = 0) -> None:
    """Refuse a file that could not take the answers, before any are computed."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path} must end in one of {', '.join(SUFFIXES)}, which tells its format."
        )
    if path.exists():
        raise InputError(f"{path} exists. Delete it, or name another file with -o.")
    if path.suffix.lower() == ".xlsx" and rows >= EXCEL_ROWS:
        raise InputError(
            f"Excel holds {EXCEL_ROWS - 1:,} rows, and there are {rows:,}. Write a .csv."
        )


def write_answers(path: Path, rows: Iterable[Row]) -> None:
    """Write the file, whole or not at all. The rows wait on disk until all columns are known."""
    suffix = path.suffix.lower()
    theirs: dict[str, None] = {}
    ours: dict[str, None] = {"prediction": None}
    with_text: tuple[set[str], set[str]] = set(), set()  # the columns that are not all numbers
    with files.replacing(path) as scratch, TemporaryFile("w+", dir=path.parent) as spool:
        for cells, result in rows:
            pair = _by_distinct_name(cells), _answer_cells(result, keeps_lists=suffix == ".jsonl")
            theirs |= dict.fromkeys(pair[0])
            ours |= dict.fromkeys(pair[1])
            for names, own in zip(with_text, pair, strict=True) if suffix == ".xlsx" else []:
                names.update(
                    x for x, cell in own.items() if not _PLAIN_NUMBER.fullmatch(_text(cell))
                )
            spool.write(json.dumps(pair, default=str) + "\n")
        spool.seek(0)
        prefix, taken = "", {name.strip().casefold() for name in theirs}
        while any((prefix + name).casefold() in taken for name in ours):
            prefix += "model "
        header = [*theirs, *(prefix + name for name in ours)]
        body = ([*map(own.get, theirs), *map(new.get, ours)] for own, new in map(json.loads, spool))
        if suffix == ".xlsx":
            are_text = [x in with_text[0] for x in theirs] + [x in with_text[1] for x in ours]
            _write_excel(scratch, header, body, are_text)
            return
        encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"  # by which Excel knows UTF-8
        with scratch.open("w", encoding=encoding, errors="replace", newline="") as file:
            if suffix == ".jsonl":
                file.writelines(json_line(dict(zip(header, row, strict=True))) for row in body)
                return
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            for row in _with_header(header, body):
                writer.writerow(as_spreadsheet_text(_text(cell)) for cell in row)


def json_line(row: dict[str, Any]) -> str:
    """Return a row as JSON, with every character escaped that some reader takes for a line end."""
    line = json.dumps(row, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def _with_header(header: list[str], body: Iterable[list[Any]]) -> Iterator[list[Any]]:
    yield header
    yield from body


def _by_distinct_name(cells: Cells) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in cells:
        names = (
            f"{name} ({number})" if number > 1 else name for number in range(1, len(cells) + 1)
        )
        found[next(own for own in names if own not in found)] = value
    return found


def _answer_cells(result: dict[str, Any], keeps_lists: bool) -> dict[str, Any]:
    cells = {"prediction": next((result[x] for x in Answer.model_fields if x in result), None)}
    if not keeps_lists and "labels" in result and not any(";" in x for x in result["labels"]):
        cells["prediction"] = "; ".join(result["labels"])
    if "tags" in result:
        cells["predicted tokens"] = result["tokens"]
    cells |= {name: result[name] for name in ("confidence", "truncated", "error") if name in result}
    return cells | {f"probability of {x}": p for x, p in result.get("probabilities", {}).items()}


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def _write_excel(
    path: Path, header: list[str], body: Iterable[list[Any]], are_text: list[bool]
) -> None:
    """Write each cell with an explicit type, so that no text becomes a formula or a link."""
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet("Answers")
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_with_header(header, body)):
            for column, cell in enumerate(row):
                if len(text := _text(cell)) > EXCEL_CHARACTERS:
                    raise InputError(
                        f"Row {number} has {len(text):,} characters under '{header[column]}', and "
                        f"a cell of Excel holds {EXCEL_CHARACTERS:,}. Write a .csv or a .jsonl."
                    )
                if number and text and not are_text[column]:
                    sheet.write_number(number, column, float(text))
                elif text:
                    sheet.write_string(number, column, text.encode(errors="replace").decode())
