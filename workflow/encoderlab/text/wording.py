"""These functions word and escape captions, messages and model cards."""

import re
from collections.abc import Iterable, Sequence
from math import floor, log10
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"-\d+([.,]\d+)?")
_ACTIVE = re.compile(r"[\\`*_\[\]|~$]|^[#+=-]|(?<=^\d)[.)]")


def agreeing(count: float, singular: str, plural: str) -> str:
    """Return the form of a word that goes with `count`."""
    return singular if count == 1 else plural


def counted(count: float, noun: str) -> str:
    return f"{count} {agreeing(count, noun, noun + 's')}"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """Return the values of each key, so that a sentence can name them together."""
    found: dict[Key, list[Value]] = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def escape_markdown(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)


def decimals_for(value: float, digits: int = 3) -> int:
    """Return the number of decimals, at most 12, that show this many digits of a value."""
    return min(12, max(0, digits - 1 - floor(log10(abs(value))))) if value else 0


def as_spreadsheet_text(cell: str) -> str:
    """Put an apostrophe before a CSV's cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell) else cell


def from_spreadsheet_text(cell: str) -> str:
    """Remove the apostrophe that `as_spreadsheet_text` has put before a cell."""
    return cell[1:] if as_spreadsheet_text(cell[1:]) == cell != cell[1:] else cell


def printable(text: str) -> str:
    """Replace what a terminal would obey, such as line breaks and escapes, by spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
