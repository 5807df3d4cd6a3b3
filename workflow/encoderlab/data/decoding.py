"""A data file as lines of text."""

import io
import re
import zipfile
import zlib
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from encoderlab.errors import InputError, nearest

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_CHARACTERS = 1_000_000
_PRIVATE = re.compile("[\ue4c6-\ue765]")


def read_lines(path: Path, language: str, member: str | None = None) -> list[str]:
    """Lines with their ends. Only CR and LF end one, so U+2028 stays inside its row."""
    content = _unpack(path, member) if member else _read(path)
    encodings = ["utf_8", "utf_16", *(["gb18030"] if language == "zh" else [])]
    matches = from_bytes(content, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False)
    # By our order, not the likeliest: short UTF-8 often reads as plausible GB18030 too.
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or _is_misread(text := str(match), match.encoding):
        line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{path} is not text in {' or '.join(e.upper().replace('_', '-') for e in encodings)}. "
            f"Save it as CSV or JSON Lines in UTF-8 or, if it is that already, mend line {line}."
        )
    return list(io.StringIO(text.removeprefix("\ufeff"), newline=""))


def _is_misread(text: str, encoding: str) -> bool:
    """UTF-16 without its mark shows as NULs, and Big5 as GB18030's private characters."""
    private = len(_PRIVATE.findall(text)) if encoding == "gb18030" else 0
    return "\0" in text[:2] or private > len(text) / 100


def _read(path: Path) -> bytes:
    _check_size(path, path.stat().st_size)
    return path.read_bytes()


def _unpack(path: Path, member: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if member not in (names := archive.namelist()):
                raise InputError(f"{path} holds no {member}. {nearest(member, names)}")
            _check_size(path / member, archive.getinfo(member).file_size)
            return archive.read(member)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Get a whole copy.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}. "
            "Cut it into several files and list them all."
        )
