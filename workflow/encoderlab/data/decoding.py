"""A data file as lines of text."""

import io
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from encoderlab.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_CHARACTERS = 1_000_000


def read_lines(path: Path, language: str) -> list[str]:
    """Lines with their ends. Only CR and LF end one, so U+2028 stays inside its row."""
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}. "
            "Cut it into several files and list them all."
        )
    encodings = ["utf_8", "utf_16", *(["gb18030"] if language == "zh" else [])]
    matches = from_bytes(
        path.read_bytes(), cp_isolation=encodings, threshold=inf, preemptive_behaviour=False
    )
    # By our order, not the likeliest: short UTF-8 often reads as plausible GB18030 too.
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match))[:2]:  # UTF-16 without its mark
        raise InputError(
            f"{path} is not text in {' or '.join(e.upper().replace('_', '-') for e in encodings)}. "
            "Save it as CSV or JSON Lines in UTF-8."
        )
    return list(io.StringIO(text.removeprefix("\ufeff"), newline=""))
