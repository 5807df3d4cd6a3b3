"""Unify the spelling of labels and aspects, so that `Positive` and `positive` are one class."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from encoderlab.data.rows import Row


def normalise_label(name: str) -> str:
    """Normalise case, width and spaces, and drop the ".0" that pandas may add to an integer."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return name.removesuffix(".0") if name.removesuffix(".0").lstrip("-").isdigit() else name


class Spellings:
    """Each name maps to its most frequent spelling in the first group of rows that has it."""

    def __init__(self, *groups: Iterable[Row]) -> None:
        self._usual: dict[str, str] = {}
        for rows in groups:
            names = Counter(name for row in rows for name in row.aspects or [row.label] if name)
            for name, _ in names.most_common():
                self._usual.setdefault(normalise_label(name), unicodedata.normalize("NFC", name))

    def respell(self, row: Row) -> Row:
        if row.label:
            return row.model_copy(update={"label": self._usual[normalise_label(row.label)]})
        aspects: dict[str, str | None] = {}
        for name, polarity in (row.aspects or {}).items():
            aspects.setdefault(
                self._usual[normalise_label(name)], polarity and normalise_label(polarity)
            )
        return row.model_copy(update={"aspects": aspects}) if aspects else row
