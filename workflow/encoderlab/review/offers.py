"""Write the texts that are offered for labelling as a new sheet, or as doccano imports them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from encoderlab import outputs
from encoderlab.files import Record
from encoderlab.inference.answer_files import json_line
from encoderlab.io import excel_writing
from encoderlab.kinds.base import NOTHING, Kind
from encoderlab.review.row_keys import row_key, text_key
from encoderlab.review.settings import ANSWER, AT_RANDOM, DRAWN, GROUP, KEY, PICKED, SUGGESTION
from encoderlab.text import units
from encoderlab.text.examples import Input, Prediction
from encoderlab.text.wording import as_spreadsheet_text


class Offer(Record):
    text: Input
    is_random: bool
    group: str | None
    suggestion: Prediction | None


def write_sheet(folder: Path, kind: Kind, offers: Sequence[Offer], as_excel: bool) -> Path:
    """Write the next sheet of the folder, and return its path."""
    names = (re.match(r"sheet-(\d+)", path.name) for path in folder.glob("*"))
    number = max((int(found[1]) for found in names if found), default=0) + 1
    suffix = "jsonl" if kind.token_level else "xlsx" if as_excel else "csv"
    has_groups = any(offer.group for offer in offers)
    rows = [_row(kind, offer, has_groups) for offer in offers]
    with outputs.writing(path := folder / f"sheet-{number:03}.{suffix}") as scratch:
        header, body = [*rows[0]], [[*row.values()] for row in rows]
        if kind.token_level:
            scratch.write_text("".join(map(json_line, rows)), "utf-8", "replace", newline="")
        elif as_excel:
            excel_writing.write(scratch, "Texts", header, body, [False] * len(header))
        else:  # By its first character, Excel knows UTF-8.
            with scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
                csv.writer(file).writerows(map(as_spreadsheet_text, x) for x in [header, *body])
    return path


def _row(kind: Kind, offer: Offer, has_groups: bool) -> dict[str, Any]:
    """Return a row with an empty answer, since doccano would export a filled one as checked."""
    one = offer.text
    row: dict[str, Any] = {"text": one.segmented or one.text}
    if second := one.segmented_pair or one.second_text:
        row["question" if one.question else "text_pair"] = second
    if kind.field == "tags":
        language = str(kind.language)
        tokens = one.tokens or units.tokens_of(row["text"], language, bool(one.segmented), False)
        row = {"text": " ".join(tokens), "tokens": tokens}
    suggested = offer.suggestion and ("; ".join(kind.shown(one, offer.suggestion)) or NOTHING)
    key = text_key(row["text"], second)
    row |= {
        SUGGESTION: suggested or "",
        ANSWER: [] if kind.token_level else "",
        DRAWN: AT_RANDOM if offer.is_random else PICKED,
        KEY: row_key(key),
    }
    return row | ({GROUP: offer.group or ""} if has_groups else {})
