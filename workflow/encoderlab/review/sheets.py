"""Read the answers that people have given: in a sheet, in doccano, or in a file of suspects."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.data import cleaning
from encoderlab.data.cells import offsets
from encoderlab.data.cells.parsing import span_items
from encoderlab.data.reading import refusal
from encoderlab.data.rows import Row
from encoderlab.drafting.detection.survey import by_plain_name, good_rows
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Cells, Malformed
from encoderlab.io.readers.excel import SeveralSheets
from encoderlab.io.roles import Roles, listed, plain
from encoderlab.kinds.base import NOTHING
from encoderlab.kinds.labelled_files import read_rows
from encoderlab.review.row_keys import TextKey, check_key, text_key
from encoderlab.review.settings import (
    ANSWER,
    AT_RANDOM,
    DRAWN,
    GROUP,
    KEY,
    SUGGESTION,
    SheetSettings,
)
from encoderlab.text.wording import from_spreadsheet_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json", ".zip")
_SECOND_TEXTS = ("text pair", "question", "second text")
_COLUMNS = Roles(exact=True, expected={name: name for name in ("text", ANSWER, SUGGESTION, DRAWN)})

_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini", "__macosx")


class Answered(NamedTuple):
    """This is one row of a sheet that has an answer."""

    row: Row
    is_random: bool
    given: str | None  # the answer that a suspect had
    place: tuple[int, int] | None  # the only part of the text that the answer is about


class Sheet(NamedTuple):
    name: str
    path: Path
    member: str | None
    reviews: list[Answered]
    texts: set[TextKey]  # also those that were left empty
    unread: dict[TextKey, str]  # what stands under `given` in the suspects without a new answer
    has_suspects: bool = False  # These can only correct rows that the task has.


def sheets_in(folder: Path, settings: SheetSettings) -> Iterator[Sheet]:
    """Yield each sheet from the oldest to the newest. An archive or a workbook may have several."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. 'reviewed' names the folder that holds the sheets.")
    paths = [x for x in folder.rglob("*") if x.is_file() and _is_shown(x.relative_to(folder))]
    for path in sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path)):
        if path.suffix.lower() not in SUFFIXES:
            formats_read = ", ".join(SUFFIXES)
            raise InputError(f"{path} is no sheet. Save it as one of {formats_read}, or move it.")
        if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names = sorted(archive.namelist())
            members = [x for x in names if x[-1] != "/" and _is_shown(Path(x))]
        else:
            try:
                yield read_sheet(path, None, settings)
                continue
            except SeveralSheets as found:
                members = found.names
        yield from (read_sheet(path, member, settings) for member in members)


def _is_shown(path: Path) -> bool:
    """Tell whether a file is neither hidden, nor a lock of Excel's, nor the system's own."""
    return not any(x[0] in ".~" or x.lower() in _OF_THE_SYSTEM for x in path.parts)


def read_sheet(path: Path, member: str | None, settings: SheetSettings) -> Sheet:
    file = DataFile(path, member, settings.reading.language, takes_keys=False)
    kind, sheet = kinds.get(settings.reading.kind), Sheet(str(file), path, member, [], set(), {})
    read = [(row, _cells(file, row)) for row in good_rows(file, formats.parse(file, _COLUMNS))]
    if kind.token_level:
        _convert_doccano_offsets([cells for _, cells in read], settings.reading.language)
    answered, facts = list[Cells | Malformed](), []
    for row, cells in read:
        sheet = sheet._replace(has_suspects="doubt" in cells)
        is_others = sheet.has_suspects and cells.get("task", settings.task) != settings.task
        if is_others or not (cells["text"].strip() or _answer(cells)):
            continue
        second = next(filter(None, map(cells.get, _SECOND_TEXTS)), None)
        sheet.texts.add(key := text_key(cells["text"], second))
        if (answer := _answer(cells)) is None:
            sheet.unread.update({key: cells["given"]} if cells.get("given") else {})
            continue
        try:
            if not key[0]:
                raise ValueError(
                    "it has an answer and no text. Put the text back, or remove the row"
                )
            check_key(cells.get(KEY), key)
            place = (int(cells["start"]), int(cells["end"])) if cells.get("end") else None
            values = kind.sheet_values(cells["text"], second, answer, cells.get("tokens"), place)
        except ValueError as problem:
            answered.append(Malformed(row.line, str(problem)))
            continue
        answered.append(Cells(row.line, [*values.items()]))
        given = cells.get("given") if ANSWER in cells else None
        facts.append(
            (cells.get(GROUP) or None, (plain(str(cells.get(DRAWN))) == AT_RANDOM, given, place))
        )
    reading = settings.reading.model_copy(update={"offsets": ["code-points"]})
    rows, problems = read_rows(file, answered, Roles(kind.shapes), reading)
    if problems:
        raise refusal(problems)
    for own, (group, known) in zip(rows, facts, strict=True):
        cleaned, _ = cleaning.clean([own.model_copy(update={"group": group})], settings.reading)
        sheet.reviews.extend(Answered(x, *known) for x in cleaned)
    return sheet


def _cells(file: DataFile, row: Cells) -> dict[str, Any]:
    """Return a row's cells, without the apostrophes that keep a CSV's texts from being formulas."""
    cells = by_plain_name(row)
    if "text" not in cells or not cells.keys() & {ANSWER, "given", "entities"}:
        raise InputError(
            f"{file}, line {row.line}: a sheet needs the columns 'text' and '{ANSWER}', and it has "
            f"{listed(cells)}. Rename them, or move the file out of this folder."
        )
    if file.format not in formats.TYPED:
        cells = {x: own and from_spreadsheet_text(own) for x, own in cells.items()}
    return cells | {"text": str(cells["text"] or "")}


def _convert_doccano_offsets(rows: list[dict[str, Any]], language: str) -> None:
    """Rewrite doccano's offsets in code points. Its rows are those that have an id."""
    marked = []
    for cells in rows:
        name = ANSWER if ANSWER in cells else "entities"
        if "id" in cells and isinstance(cells.get(name), list):
            with suppress(ValueError):  # reading the row reports it
                marked.append((cells, name, span_items(cells[name])))
    spans = [(cells["text"], item) for cells, _, items in marked for item in items]
    counting = offsets.of_doccano(spans, language)
    for cells, name, items in marked:
        cells[name] = [offsets.converted(cells["text"], item, counting) for item in items]


def _answer(cells: dict[str, Any]) -> Any:
    """Return a row's answer, or None if it is empty. In doccano a comment can say 'none'."""
    answer = cells.get(ANSWER, cells.get("entities", cells.get("given")))
    if isinstance(answer, bool) or (answer.strip() if isinstance(answer, str) else answer):
        return answer
    comments = cells.get("comments")
    return (
        NOTHING
        if isinstance(comments, list) and NOTHING in map(plain, map(str, comments))
        else None
    )
