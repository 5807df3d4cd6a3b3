"""Read the answers that people have given: in a sheet, in doccano, or in a file of suspects."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.data import cleaning
from encoderlab.data.reading import refusal
from encoderlab.data.rows import Row
from encoderlab.drafting.detection.survey import by_plain_name, good_rows
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Cells, Malformed
from encoderlab.io.roles import Roles, listed, plain
from encoderlab.kinds.base import NOTHING
from encoderlab.kinds.labelled_files import read_rows
from encoderlab.review.settings import ANSWER, AT_RANDOM, DRAWN, SUGGESTION, SheetSettings
from encoderlab.text.examples import Input
from encoderlab.text.units import nfc
from encoderlab.text.wording import from_spreadsheet_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json", ".zip")
_SECOND_TEXTS = ("text pair", "question", "second text")
_COLUMNS = Roles(exact=True, expected={name: name for name in ("text", ANSWER, SUGGESTION, DRAWN)})

TextKey = tuple[str, str]


class Review(NamedTuple):
    """A review is one row of a sheet that has an answer."""

    row: Row
    is_random: bool
    is_suspect: bool  # It can only correct a row that the task has.
    place: tuple[int, int] | None  # the only part of the text that the answer is about


class Sheet(NamedTuple):
    name: str
    reviews: list[Review]
    texts: set[TextKey]  # also those that were left empty
    unread: dict[TextKey, str]  # what stands under `given` in the suspects without a new answer


def text_key(text: str, second: str | None = None) -> TextKey:
    """Return what tells one input from another, however a spreadsheet has changed its spaces."""
    first, other = (" ".join(nfc(own).split()) for own in (text, second or ""))
    return first, other


def key_of(one: Input) -> TextKey:
    return text_key(one.text, one.second_text)


def keys_of(one: Input) -> set[TextKey]:
    """Return its keys as a task holds it and, if its words are joined, as a sheet does."""
    return {key_of(one), text_key(one.segmented or one.text, one.segmented_pair or one.second_text)}


def sheets_in(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield each sheet from the oldest to the newest. doccano's archive may have several."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. 'reviewed' names the folder that holds the sheets.")
    paths = [x for x in folder.rglob("[!.~]*") if x.is_file()]  # Excel locks a sheet with ~$NAME.
    for path in sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path)):
        if path.suffix.lower() not in SUFFIXES:
            formats_read = ", ".join(SUFFIXES)
            raise InputError(f"{path} is no sheet. Save it as one of {formats_read}, or move it.")
        is_archive = path.suffix.lower() == ".zip" and zipfile.is_zipfile(path)
        members = zipfile.ZipFile(path).namelist() if is_archive else [None]
        yield from ((path, member) for member in members if not member or member[-1] != "/")


def read_sheet(path: Path, member: str | None, settings: SheetSettings) -> Sheet:
    file, kind = DataFile(path, member, settings.reading.language), kinds.get(settings.reading.kind)
    sheet, answered, facts = Sheet(str(file), [], set(), {}), list[Cells | Malformed](), []
    for row in good_rows(file, formats.parse(file, _COLUMNS)):
        cells = _cells(file, row)
        if cells.get("task", settings.task) != settings.task or not cells["text"].strip():
            continue
        second = next(filter(None, map(cells.get, _SECOND_TEXTS)), None)
        sheet.texts.add(key := text_key(cells["text"], second))
        if (answer := _answer(cells)) is None:
            sheet.unread.update({key: cells["given"]} if cells.get("given") else {})
            continue
        try:
            place = (int(cells["start"]), int(cells["end"])) if cells.get("end") else None
            values = kind.sheet_values(cells["text"], second, answer, cells.get("tokens"), place)
        except ValueError as problem:
            answered.append(Malformed(row.line, str(problem)))
            continue
        answered.append(Cells(row.line, [*values.items()]))
        facts.append((plain(str(cells.get(DRAWN))) == AT_RANDOM, "doubt" in cells, place))
    rows, problems = read_rows(file, answered, Roles(kind.shapes), settings.reading)
    if problems:
        raise refusal(problems)
    for own, known in zip(rows, facts, strict=True):
        sheet.reviews.extend(Review(x, *known) for x in cleaning.clean([own], settings.reading)[0])
    return sheet


def _cells(file: DataFile, row: Cells) -> dict[str, Any]:
    """Return a row's cells, without the apostrophes that keep a CSV's texts from being formulas."""
    cells = by_plain_name(row)
    if "text" not in cells or not cells.keys() & {ANSWER, "given", "entities", DRAWN}:
        raise InputError(
            f"{file}, line {row.line}: a sheet needs the columns 'text' and '{ANSWER}', and it has "
            f"{listed(cells)}. Rename them, or move the file out of this folder."
        )
    if file.format not in formats.TYPED:
        cells = {x: own and from_spreadsheet_text(own) for x, own in cells.items()}
    return cells | {"text": str(cells["text"] or "")}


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
