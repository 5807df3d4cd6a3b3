"""One spelling for each label and aspect, so that `Positive` is no class beside `positive`."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from encoderlab.data.rows import Row


def folded(name: str) -> str:
    """pandas writes the class 1 as 1.0 if its column has an empty cell."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return name.removesuffix(".0") if name.removesuffix(".0").lstrip("-").isdigit() else name


class Spellings:
    """The commonest spelling in the first group of rows that has the name."""

    def __init__(self, *groups: Iterable[Row]) -> None:
        self._usual: dict[str, str] = {}
        for rows in groups:
            names = Counter(name for row in rows for name in row.aspects or [row.label] if name)
            for name, _ in names.most_common():
                self._usual.setdefault(folded(name), unicodedata.normalize("NFC", name))

    def respell(self, row: Row) -> Row:
        if row.label:
            return row.model_copy(update={"label": self._usual[folded(row.label)]})
        aspects: dict[str, str | None] = {}
        for name, polarity in (row.aspects or {}).items():
            aspects.setdefault(self._usual[folded(name)], polarity and folded(polarity))
        return row.model_copy(update={"aspects": aspects}) if aspects else row
