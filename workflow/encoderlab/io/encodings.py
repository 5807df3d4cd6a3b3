"""Find a text file's encoding with charset-normalizer, among those that Excel saves."""

import codecs
from math import inf
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from encoderlab.io.alphabets import latin_code_page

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
    """Return the likeliest encoding. Bytes that are valid UTF-8 are always taken for UTF-8.

    Without a language, raise a UnicodeError if the letters speak for another encoding than the
    one that charset-normalizer prefers, or if it cannot tell a rarer one from the next best.
    """
    sample = _sample(stream)
    own = next((x for codes, x in _BY_LANGUAGE.items() if language in codes.split()), None)
    latin = None if own else latin_code_page(sample)
    rarer = [latin] if latin and latin not in _ANY_LANGUAGE.split() else []
    candidates = ["ascii", "utf_8", "utf_16", *(own or _ANY_LANGUAGE.split()), *rarer]
    matches = list(
        from_bytes(sample, cp_isolation=candidates, threshold=inf, preemptive_behaviour=False)
    )
    if not matches or any("utf_8" in match.could_be_from_charset for match in matches):
        return "ascii" if sample.isascii() else "utf-8"  # A bad byte then fails only its own row.
    best = matches[0]
    is_tied = any(not best < other for other in matches[1:])
    if latin and (latin not in best.could_be_from_charset or (rarer and is_tied)):
        other = next(match for match in matches if latin not in match.could_be_from_charset)
        raise UnicodeError(f"may be in {latin} or in {_name(other, candidates)}")
    return _name(best, candidates)


def _name(match: CharsetMatch, candidates: list[str]) -> str:
    """Return the first of the candidates that all give this match's text."""
    name = next(name for name in candidates if name in match.could_be_from_charset)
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
