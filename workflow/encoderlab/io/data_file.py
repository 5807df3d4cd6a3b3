"""Open a data file, which may be compressed or inside a zip file, and decode its text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from backports import zstd

from encoderlab.config.schema import Allowance, Format
from encoderlab.errors import Choice, InputError, nearest
from encoderlab.io.encodings import detect_encoding
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.tools import Tool

MAX_FILE_BYTES = 500_000_000  # unpacked
MAX_ROW_CHARACTERS = 20_000_000
MAX_TEXT_CHARACTERS = 1_000_000
FEW_BAD_ROWS = 0.1  # More than this share show that the whole file is misread.
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_DAMAGED = (zipfile.BadZipFile, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, EOFError)
_INSIDE = re.compile(r"(.+\.(?:zip|xls[xmb]?|ods))/(.+)", re.I)


def split_member(path: str) -> tuple[str, str | None]:
    """Return the file on disk, and the member or sheet inside it if the path names one."""
    inside = _INSIDE.fullmatch(path)
    return (inside[1], inside[2]) if inside and not Path(inside[1]).is_dir() else (path, None)


@dataclass
class DataFile:
    """Its settings are a task's `FileKeys`. Reading fills in those that it has to find out."""

    path: Path
    member: str | None = None  # a file inside a zip archive, or a workbook's sheet
    language: str | None = None
    encoding: str | None = None
    format: Format | None = None
    header: bool | None = None
    delimiter: str | None = None
    quote: str | None = None  # or NO_QUOTE
    join_cells: bool = False
    allow: Collection[Allowance] = ()
    rows: str | None = None
    where: str | None = None
    streamed: bool = False  # its rows are not kept, so it may have any size
    takes_keys: bool = True  # A task's keys say how it is read, so a message may offer one.
    parallel: dict[str, "DataFile"] = field(default_factory=dict)  # a file for each column
    notes: list[str] = field(default_factory=list)  # what was left unread, as findings
    guesses: dict[str, str] = field(default_factory=dict)  # the task's unset keys, as it was read
    conflicting_rows: int = 0  # that contradict themselves, and keep their first answer
    tool: Tool | None = None  # that has exported it
    answer_columns: list[str] = field(default_factory=list)  # in which its format puts answers
    choices: list[Choice] = field(default_factory=list)  # that may mend its bad rows
    header_in_doubt: bool = False  # Its first row may just as well be data.

    @classmethod
    def beside(cls, path: Path, member: str | None, language: str, encoding: str | None) -> Self:
        """Return a task's file that is no split. It has the task's `encoding`, or is in Unicode."""
        file = cls(path, member, language)
        if encoding and not encoding.startswith("utf"):
            with file.open() as stream:
                is_unicode = detect_encoding(stream, language).startswith("utf")
            file.encoding = None if is_unicode else encoding
        return file

    def __str__(self) -> str:
        return str(self.path / (self.member or ""))

    @property
    def is_zipped(self) -> bool:
        return bool(self.member) and self.path.suffix.lower() == ".zip"

    @property
    def suffix(self) -> str:
        name = Path(str(self.member if self.is_zipped else self.path.name).lower())
        return name.with_suffix("").suffix if name.suffix in _OPENERS else name.suffix

    def check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES and not self.streamed:
            raise InputError(
                f"{self} holds {size:,} bytes or more; the limit is {MAX_FILE_BYTES:,}, unpacked. "
                "Split it into several files and list them all."
            )

    def problems(self, bad: Sequence[Malformed], rows: int, shown: object = None) -> list[str]:
        """Return a message for each of the `bad` among all rows, unless they are to be dropped."""
        if "bad-rows" in self.allow and len(bad) < rows:
            return []
        messages = [row.within(shown or self) for row in bad]
        if self.takes_keys and 0 < len(bad) <= FEW_BAD_ROWS * rows:
            self.choices.append(Choice("Leave out the bad rows", {"allow": ["bad-rows"]}))
            messages[-1] += " With 'allow: bad-rows', such rows are dropped and counted."
        return messages

    def row_too_long(self, line: int) -> InputError:
        return InputError(
            f"{self}, line {line}: a row may have {MAX_ROW_CHARACTERS:,} characters, and this one "
            "has more. Write one row a line, and close every quote and bracket."
        )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            try:
                if self.is_zipped:
                    archive = zipfile.ZipFile(stream)
                    if self.member not in (names := archive.namelist()):
                        hint = nearest(self.member, names)
                        raise InputError(f"{self.path} holds no {self.member}. {hint}")
                    if archive.getinfo(self.member).flag_bits & 1:
                        raise InputError(f"{self.path} has a password. Unpack it first.")
                    stream = archive.open(self.member)
                if opener := _OPENERS.get(Path(str(self)).suffix.lower()):
                    stream = opener(stream)
                yield stream
            except _DAMAGED as error:
                raise InputError(
                    f"{self} cannot be unpacked ({error}). Get a whole copy."
                ) from None
            except NotImplementedError as error:
                raise InputError(f"{self} cannot be unpacked ({error}). Unpack it.") from None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Decode the file. Bad bytes become surrogates, so that they fail only their own row."""
        with self.open() as stream:
            self.encoding = self.encoding or detect_encoding(stream, self.language)
            stream.seek(0)
            errors = "replace" if self.encoding.startswith("utf-16") else "surrogateescape"
            try:
                yield io.TextIOWrapper(stream, self.encoding, errors, newline="")
            except UnicodeError:
                raise InputError(f"{self} is not in {self.encoding}. Set its 'encoding'.") from None

    def lines(self) -> Iterator[str]:
        """Yield lines with their line endings. Only CR and LF end a line; U+2028 does not."""
        with self.text() as text:
            for number, line in enumerate(
                iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1
            ):
                if len(line) > MAX_ROW_CHARACTERS:
                    raise self.row_too_long(number)
                yield line.removeprefix("\ufeff")  # joined files have a BOM on later lines too
