"""Match a file's columns to roles such as text, label and spans."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple


@lru_cache(4096)
def plain(name: str) -> str:
    """Normalise a column name's case, width, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


class Header(NamedTuple):
    cut: int  # the index of the delimiter
    row: int | None  # None if there is no header, and each line is a text
    complaint: str | None = None


class Roles:
    min_sheet_share = 0.0  # a sheet shorter than this share of the longest one is taken for notes

    def __init__(
        self,
        shapes: Sequence[tuple[str, ...]],
        mapped: Mapping[str, str],
        fields: Mapping[str, str] | None = None,
    ) -> None:
        """Take column names by role from `mapped`, and values from the path from `fields`."""
        self._mapped = mapped
        self._fields = {plain(name): value for name, value in (fields or {}).items()}
        self._shapes = [shape for shape in shapes if mapped.keys() <= set(shape)]

    def column(self, role: str) -> str:
        return self._mapped.get(role, role)

    def match(self, names: Iterable[str]) -> dict[str, str] | None:
        """Return each role's normalised column name, or None if a required column is missing."""
        present = {*map(plain, names), *self._fields}
        for shape in self._shapes:
            wanted = {role: plain(self.column(role)) for role in shape}
            if present >= set(wanted.values()):
                return wanted
        return None

    def needed(self, names: list[str]) -> list[str]:
        return [name for name in names if plain(name) in (self.match(names) or {}).values()]

    def counts_offsets(self, names: list[str]) -> bool:
        return "spans" in (self.match(names) or {})

    def header(self, cuts: list[list[list[str]]], sure: bool = True) -> Header:
        """Return the first row with the required columns, or else the likeliest, with a complaint.

        `cuts` holds the first lines as split by each delimiter. `sure` says that they are a table.
        """
        wanted = {plain(self.column(role)) for shape in self._shapes for role in shape}

        def score(place: tuple[int, int]) -> tuple[int, ...]:
            if self.match(cells := cuts[place[1]][place[0]]):
                return (1,)
            short = sum(0 < len(cell.strip()) <= 20 for cell in cells) if place[0] < 3 else 0
            return 0, len(wanted & set(map(plain, cells))), short

        row, cut = max(product(range(len(cuts[0])), range(len(cuts))), key=score)
        return Header(cut, row, self.complaint(cuts[cut][row]))

    def values(self, cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """Return one row's value for each role."""
        named = [*cells, *self._fields.items()]
        if not (wanted := self.match(name for name, _ in named)):
            raise ValueError(self.complaint([name for name, _ in named]))
        values = {}
        for role, column in wanted.items():
            first, *others = [value for name, value in named if plain(name) == column]
            if any(other != first for other in others):
                raise ValueError(
                    f"'{self.column(role)}' is given twice, by two columns or by a column "
                    "and the file's name. Rename one of them"
                )
            values[role] = first
        return values

    def complaint(self, names: list[str]) -> str | None:
        if self.match(names):
            return None
        present = {*map(plain, names), *self._fields}
        role = next(role for role in self._shapes[-1] if plain(self.column(role)) not in present)
        remedy = f"Set columns.{role}"
        if role == "target":
            remedy += ", put {target} in the file pattern, or give 'names'"
        return f"no column '{self.column(role)}'; it has {listed(names)}. {remedy}"


def listed(names: Iterable[str]) -> str:
    return ", ".join([" ".join(name.split())[:30] for name in names if name.strip()][:20])
