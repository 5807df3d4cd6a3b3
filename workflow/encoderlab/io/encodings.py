"""Find a text file's encoding with charset-normalizer, among those that Excel saves."""

import codecs
from math import inf
from typing import IO

from charset_normalizer import from_bytes

SAMPLE_BYTES, _LONGEST_LINE = 4096, 1 << 22
_BY_LANGUAGE = {
    "en de fr es pt it nl sv da no nb fi is ca id ms": ["cp1252"],
    "pl cs sk hu ro hr sl": ["cp1250"],
    "ru uk bg sr be mk": ["cp1251"],
    "el": ["cp1253"],
    "tr": ["cp1254"],
    "he": ["cp1255"],
    "ar fa ur": ["cp1256"],
    "vi": ["cp1258"],
    "th": ["cp874"],
    "ja": ["cp932", "euc_jp"],
    "ko": ["cp949"],
    "zh yue": ["gb18030", "cp950"],
}
# euc_kr stands for cp949, whose rarer syllables have the same bytes as Japanese text.
_ANY_LANGUAGE = "cp1252 cp1258 gb18030 cp950 cp932 euc_kr cp1251 cp1253 cp1256 cp874"


def detect_encoding(stream: IO[bytes], language: str | None) -> str:
    """Return the likeliest encoding. Bytes that are valid UTF-8 are always taken for UTF-8."""
    own = (names for codes, names in _BY_LANGUAGE.items() if language in codes.split())
    candidates = ["ascii", "utf_8", "utf_16", *next(own, _ANY_LANGUAGE.split())]
    matches = from_bytes(
        _sample(stream), cp_isolation=candidates, threshold=inf, preemptive_behaviour=False
    )
    best = min(matches, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    name = next((x for x in candidates if best and x in best.could_be_from_charset), "utf_8")
    return codecs.lookup(name.replace("euc_kr", "cp949")).name


def _sample(stream: IO[bytes]) -> bytes:
    """Return the first lines that are not ASCII. Of UTF-16, the byte-order mark is enough."""
    sample = b""
    while len(sample) < SAMPLE_BYTES and (line := stream.readline(_LONGEST_LINE)):
        if not sample and line[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return line[:2]
        if not line.isascii():  # a line that was cut off may end inside a character
            sample += line if len(line) < _LONGEST_LINE else line[: max(map(line.rfind, b' ,"'))]
    return sample or b"ascii"
