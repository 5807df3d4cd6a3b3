"""Stream unlabelled text line by line, from plain or compressed files."""

import glob
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import datasets

from encoderlab.errors import InputError
from encoderlab.io.roles import plain

_SOGOU_TEXT = re.compile(r"<(contenttitle|content)>(.*)</\1>")
_SOGOU_OTHER = re.compile(r"</?doc>|<(url|docno)>.*</\1>")
_SOGOU_PARAGRAPH = "\ue40c"
# Sogou writes Latin letters and digits at full width, and reviews do not.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}


def passages(path: Path, format: str, column: str) -> Iterator[str]:
    """Yield each line or document of a corpus in the format `text`, `jsonl` or `sogou`."""
    for number, line in _lines(path, "gb18030" if format == "sogou" else "utf-8-sig"):
        try:
            if format == "sogou":
                yield from _sogou(line)
            elif format == "jsonl":
                yield _field(line, column).encode(errors="replace").decode()
            else:
                yield line
        except ValueError as problem:
            raise InputError(f"{path}, line {number}: {problem}.") from None


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    stream = datasets.IterableDataset.from_text(glob.escape(str(path)), encoding=encoding)
    lines = (line for batch in stream.iter(batch_size=100) for line in batch["text"])
    try:
        yield from ((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {encoding.upper().removesuffix('-SIG')}. Save text and JSON "
            "Lines as UTF-8, and declare a Sogou dump, as it came, with 'format: sogou'."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Get a whole copy of it.") from None


def _field(line: str, column: str) -> str:
    try:
        row = {plain(key): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("this is no JSON object. Write one a line, or set 'format'") from None
    text = row.get(plain(column), False)
    if not isinstance(text, str | None):
        raise ValueError(f"no text under '{column}'; it has {', '.join(row)}. Set 'column'")
    return text or ""


def _sogou(line: str) -> list[str]:
    if match := _SOGOU_TEXT.fullmatch(line):
        return match[2].translate(_HALF_WIDTH).split(_SOGOU_PARAGRAPH)
    if _SOGOU_OTHER.fullmatch(line):
        return []
    raise ValueError("this is no line of a Sogou record. Mend it, or correct 'format'")
