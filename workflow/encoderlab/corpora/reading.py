"""Stream a corpus's passages from a file, with the readers that tasks use."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.roles import Roles

ANY_FORMAT = "auto"  # the file's content decides, as for a task
EMPTY, BAD_ROW, NOT_SELECTED = "empty", "bad_row", "not_selected"  # why a row gives no passage

_SOGOU_TEXT = re.compile(r"<(contenttitle|content)>(.*)</\1>")
_SOGOU_OTHER = re.compile(r"</?doc>|<(url|docno)>.*</\1>")
_SOGOU_PARAGRAPH = "\ue40c"
# Sogou writes Latin letters and digits at full width, and reviews do not.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}
_JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:.*\}\s*')
_UNDECODED = re.compile("[\udc80-\udcff]")

Rows = Iterator[tuple[int, str | None] | Malformed]  # None stands for a row that `where` omits


def passages(
    path: Path,
    member: str | None,
    format: str,
    column: str,
    keys: Mapping[str, Any],
    left_out: Counter[str],
) -> Iterator[str]:
    """Yield each line or document, and count the rows that give none. `keys` are `FileKeys`."""
    file = DataFile(path, member, streamed=True, **keys)
    # A guess could turn one stray byte of a crawl into a whole file of garbled text.
    usual = {"text": "utf-8", "jsonl": "utf-8", "sogou": "gb18030"}
    file.encoding = file.encoding or usual.get(format)
    rows = {"text": _lines, "sogou": _sogou}.get(format, _table)(file, format, column)
    first_bad, has_text = None, False
    for row in rows:
        text = row if isinstance(row, Malformed) else _decoded(file, *row)
        if isinstance(text, Malformed):
            first_bad = first_bad or text
            if "bad-rows" not in file.allow:
                remedy = " With 'allow: bad-rows', such rows are dropped and counted." * has_text
                raise InputError(text.within(file) + remedy)
            left_out[BAD_ROW] += 1
        elif text is None or not text.strip():
            left_out[NOT_SELECTED if text is None else EMPTY] += 1
        else:
            has_text = True
            yield text.strip()
    if first_bad and not has_text:
        raise InputError(first_bad.within(file))


def normalised(texts: Iterable[str]) -> Iterator[str]:
    """Yield the texts that are not empty, in NFC and without space around them."""
    return (unicodedata.normalize("NFC", text) for text in map(str.strip, texts) if text)


def up_to(texts: Iterable[str], max_bytes: int | None) -> Iterator[str]:
    """Yield whole texts for as long as they fit into so many bytes."""
    size = 0
    for text in texts:
        if max_bytes and (size := size + len(text.encode())) > max_bytes:
            return
        yield text


def _decoded(file: DataFile, line: int, text: str | None) -> str | Malformed | None:
    """Refuse bytes that are not text. Half of an emoji, as JSON may spell it, becomes `?`."""
    try:
        (text or "").encode()
    except UnicodeError:
        if _UNDECODED.search(text or ""):
            remedy = "Set the corpus's 'encoding', or for a Sogou dump 'format: sogou'"
            return Malformed(line, f"this is not text in {str(file.encoding).upper()}. {remedy}")
        return (text or "").encode(errors="replace").decode()
    return text


def _lines(file: DataFile, *_: str) -> Rows:
    for number, line in enumerate(file.lines(), 1):
        if number == 1 and _JSON_OBJECT.fullmatch(line):
            raise InputError(f"{file} holds JSON, not plain text. Give the corpus 'format: jsonl'.")
        yield number, line


def _table(file: DataFile, format: Any, column: str) -> Rows:
    is_open = format == ANY_FORMAT or file.suffix == ".json"  # which may also hold one list
    file.format = None if is_open else format
    roles = Roles([("text",)], {"text": column}, remedy="Set the corpus's 'column'")
    for row in formats.parse(file, roles):
        if isinstance(row, Malformed):
            yield row
        elif row.left_out == NOT_SELECTED:
            yield row.line, None
        else:
            try:
                if not isinstance(text := roles.values(row.cells)["text"], str | None):
                    raise ValueError(f"'{column}' holds no text. Set 'column', or 'rows' for lists")
            except ValueError as problem:
                yield Malformed(row.line, str(problem), row.member)
            else:
                yield row.line, text or ""


def _sogou(file: DataFile, *_: str) -> Rows:
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if match := _SOGOU_TEXT.fullmatch(line):
            paragraphs = match[2].translate(_HALF_WIDTH).split(_SOGOU_PARAGRAPH)
            yield from ((number, paragraph) for paragraph in paragraphs)
        elif line and not _SOGOU_OTHER.fullmatch(line):
            yield Malformed(number, "this is no line of a Sogou record. Correct it, or 'format'")
