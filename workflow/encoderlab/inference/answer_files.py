"""Write a user's rows with a model's answers beside them, as CSV, TSV, Excel or JSON Lines."""

import csv
import pickle
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from encoderlab import outputs
from encoderlab.errors import InputError
from encoderlab.io import excel_writing
from encoderlab.io.parsed_rows import Number, cell_text, json_text
from encoderlab.text.examples import Answer
from encoderlab.text.wording import as_spreadsheet_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")

Cells = Sequence[tuple[str, Any]]
Row = tuple[Cells, dict[str, Any]]  # the user's cells, and a prediction or an `error`


def check_target(path: Path, rows: int = 0) -> None:
    """Refuse a file that could not take the answers, before any are computed."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path} must end in one of {', '.join(SUFFIXES)}, which tells its format."
        )
    outputs.check(path)
    if path.suffix.lower() == ".xlsx" and rows >= excel_writing.MOST_ROWS:
        most = excel_writing.MOST_ROWS - 1
        raise InputError(f"Excel holds {most:,} rows, and there are {rows:,}. Write a .csv.")


def write_answers(path: Path, rows: Iterable[Row], typed: bool) -> None:
    """Write the file, whole or not at all. The rows wait on disk until all columns are known.

    `typed` says that the user's file tells numbers from texts, so that its texts stay texts.
    """
    suffix, count = path.suffix.lower(), 0
    # By column, whether all its cells are texts that Excel may hold as numbers.
    theirs: dict[str, bool] = {}
    ours: dict[str, bool] = {"prediction": True}
    with outputs.writing(path) as scratch, TemporaryFile(dir=scratch.parent) as spool:
        for cells, result in rows:
            pair = _by_distinct_name(cells), _answer_cells(result, keeps_lists=suffix == ".jsonl")
            for columns, own in zip((theirs, ours), pair, strict=True):
                for name, cell in own.items():
                    columns[name] = columns.get(name, True) and excel_writing.is_plain_number(cell)
            pickle.dump(pair, spool)
            count += 1
        spool.seek(0)
        ours = dict(sorted(ours.items(), key=lambda column: column[0] == "familiar"))  # It is last.
        prefix, taken = "", {name.strip().casefold() for name in theirs}
        while any((prefix + name).casefold() in taken for name in ours):
            prefix += "model "
        header = [*theirs, *(prefix + name for name in ours)]
        pairs = (pickle.load(spool) for _ in range(count))
        body = ([*map(own.get, theirs), *map(new.get, ours)] for own, new in pairs)
        if suffix == ".xlsx":
            are_numbers = [*(plain and not typed for plain in theirs.values()), *ours.values()]
            excel_writing.write(scratch, "Answers", header, body, are_numbers)
            return
        encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"  # by which Excel knows UTF-8
        with scratch.open("w", encoding=encoding, errors="replace", newline="") as file:
            if suffix == ".jsonl":
                file.writelines(json_line(dict(zip(header, row, strict=True))) for row in body)
                return
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(_csv_cell, row) for row in chain([header], body))


def json_line(row: dict[str, Any]) -> str:
    """Return a row as JSON, with every character escaped that some reader takes for a line end."""
    line = json_text(row)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def _csv_cell(cell: Any) -> str:
    is_number = isinstance(cell, Number | float)
    return cell_text(cell) if is_number else as_spreadsheet_text(cell_text(cell))


def _by_distinct_name(cells: Cells) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in cells:
        names = (
            f"{name} ({number})" if number > 1 else name for number in range(1, len(cells) + 1)
        )
        found[next(own for own in names if own not in found)] = value
    return found


def _answer_cells(result: dict[str, Any], keeps_lists: bool) -> dict[str, Any]:
    if "empty" in result:
        return {name: None for name in result if name == "confidence"}
    cells = {"prediction": next((result[x] for x in Answer.model_fields if x in result), None)}
    if not keeps_lists and "labels" in result and not any(";" in x for x in result["labels"]):
        cells["prediction"] = "; ".join(result["labels"])
    if not keeps_lists and "documents" in result:
        cells = {}
        for rank, found in enumerate(result["documents"], 1):
            own = {"prediction": found["text"], "document id": found["id"], "score": found["score"]}
            cells |= {f"{name} {rank}" if rank > 1 else name: cell for name, cell in own.items()}
    if "tags" in result:
        cells["predicted tokens"] = result["tokens"]
    cells |= {
        name: result[name]
        for name in ("confidence", "truncated", "error", "familiar")
        if name in result
    }
    return cells | {f"probability of {x}": p for x, p in result.get("probabilities", {}).items()}
