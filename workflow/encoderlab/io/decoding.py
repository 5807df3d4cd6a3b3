"""Open a data file as a stream of bytes or text, and enforce the size limits."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import IO, NamedTuple, cast

import regex
from charset_normalizer import CharsetMatch, from_bytes

from encoderlab.errors import InputError, nearest

MAX_FILE_BYTES = 500_000_000  # unpacked
MAX_ROW_CHARACTERS = 20_000_000
MAX_TEXT_CHARACTERS = 1_000_000
SAMPLE_BYTES = 1 << 20  # the encoding is detected from this many bytes
_PRIVATE = re.compile("[\ue4c6-\ue765]")


class DataFile(NamedTuple):
    path: Path
    language: str
    member: str | None = None  # a file inside a zip archive, or a workbook's sheet
    streamed: bool = False  # its rows are not kept, so it may have any size

    def __str__(self) -> str:
        return str(self.path / (self.member or ""))

    @property
    def is_zipped(self) -> bool:
        return bool(self.member) and self.path.suffix.lower() == ".zip"

    @property
    def suffix(self) -> str:
        name = self.member if self.is_zipped else self.path.name
        return Path(str(name).lower().removesuffix(".gz")).suffix

    def check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES and not self.streamed:
            raise InputError(
                f"{self} holds {size:,} bytes or more; the limit is {MAX_FILE_BYTES:,}, unpacked. "
                "Split it into several files and list them all."
            )

    def row_too_long(self, line: int) -> InputError:
        return InputError(
            f"{self}, line {line}: a row may have {MAX_ROW_CHARACTERS:,} characters, and this one "
            "has more. Write one row a line, and close every quote and bracket."
        )


@contextmanager
def opened(file: DataFile) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            yield stack.enter_context(_open(file, stack))
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{file.path} cannot be unpacked ({error}). Get a whole copy.") from None


def _open(file: DataFile, stack: ExitStack) -> IO[bytes]:
    if file.is_zipped:
        archive = stack.enter_context(zipfile.ZipFile(file.path))
        if file.member not in (names := archive.namelist()):
            raise InputError(f"{file.path} holds no {file.member}. {nearest(file.member, names)}")
        file.check_size(archive.getinfo(file.member).file_size)
        try:
            return archive.open(file.member)
        except RuntimeError as error:  # a password, or an unknown compression
            raise InputError(f"{file.path} cannot be unpacked ({error}). Unpack it.") from None
    file.check_size(file.path.stat().st_size)
    if file.path.suffix.lower() != ".gz":
        return file.path.open("rb")
    with gzip.open(file.path) as probe:
        file.check_size(0 if file.streamed else probe.seek(MAX_FILE_BYTES + 1))
    return cast(IO[bytes], gzip.open(file.path))


def decoded(file: DataFile, stream: IO[bytes]) -> IO[str]:
    """Detect the encoding and decode. Later bad bytes become surrogates, to fail only their row."""
    sample = stream.read(SAMPLE_BYTES)
    stream.seek(0)
    encodings = ["utf_8", "utf_16", *(["gb18030"] if file.language == "zh" else [])]
    cuts = range(4 if len(sample) == SAMPLE_BYTES else 1)  # it may end inside a character
    matches = [
        match
        for part in (sample[: len(sample) - cut] for cut in cuts)
        for match in from_bytes(
            part, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False
        )
    ]
    # Take the first encoding that fits, not the likeliest: short UTF-8 often passes as GB18030.
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or _is_misread(match):
        line = sample.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{file} is not text in {' or '.join(e.upper().replace('_', '-') for e in encodings)}. "
            f"Save it as CSV or JSON Lines in UTF-8 or, if it is that already, fix line {line}."
        )
    lenient = "replace" if match.encoding == "utf_16" else "surrogateescape"
    return io.TextIOWrapper(stream, match.encoding, lenient, newline="")


def _is_misread(match: CharsetMatch) -> bool:
    """Detect UTF-16 without a BOM, and Big5, Korean or Japanese bytes that decoded as GB18030."""
    text = str(match)
    if match.encoding != "gb18030":
        return "\0" in text[:2]
    wide = len(text) - len(text.encode("ascii", "ignore"))
    hangul = len(regex.findall(r"\p{Hangul}", bytes(match.raw).decode("cp949", "replace")))
    kana = len(regex.findall(r"\p{Hiragana}", bytes(match.raw).decode("cp932", "replace")))
    foreign = wide >= 20 and (hangul > 0.9 * wide or kana > 0.1 * wide)
    return foreign or len(_PRIVATE.findall(text)) > len(text) / 100


def checked_lines(file: DataFile, text: IO[str]) -> Iterator[str]:
    """Yield lines with their line endings. Only CR and LF end a line; U+2028 does not."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise file.row_too_long(number)
        yield line.removeprefix("\ufeff")  # concatenated files have a BOM on later lines too


def read_lines(file: DataFile) -> Iterator[str]:
    with opened(file) as stream:
        yield from checked_lines(file, decoded(file, stream))
