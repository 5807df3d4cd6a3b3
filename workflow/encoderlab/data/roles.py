"""Which of a file's columns plays which role."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from encoderlab.catalogue.entries import SHAPES, Columns, Kind


def plain(name: str) -> str:
    """A column's name, however it was typed."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class Roles:
    def __init__(
        self, kind: Kind, columns: Columns, fields: Mapping[str, str], text_only: bool
    ) -> None:
        """`fields` are the columns that the file's path supplies."""
        self._mapped: dict[str, str] = columns.model_dump(exclude_none=True)
        self._fields = {plain(name): value for name, value in fields.items()}
        shapes: list[tuple[str, ...]] = [("text",)] if text_only else SHAPES[kind]
        self._shapes = [shape for shape in shapes if self._mapped.keys() <= set(shape)]

    def column(self, role: str) -> str:
        return self._mapped.get(role, role)

    def match(self, names: Iterable[str]) -> dict[str, str] | None:
        """The plain column name of each role, if these columns make a labelled row."""
        present = {*map(plain, names), *self._fields}
        for shape in self._shapes:
            wanted = {role: plain(self.column(role)) for role in shape}
            if present >= set(wanted.values()):
                return wanted
        return None

    def known(self, names: Iterable[str]) -> int:
        """How many of these columns have a role."""
        wanted = {plain(self.column(role)) for shape in self._shapes for role in shape}
        return len(wanted & set(map(plain, names)))

    def values(self, cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """One row's value for each role."""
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

    def complaint(self, names: list[str]) -> str:
        present = {*map(plain, names), *self._fields}
        role = next(role for role in self._shapes[-1] if plain(self.column(role)) not in present)
        remedy = f"Set columns.{role}"
        if role == "target":
            remedy += ", put {target} in the file pattern, or give 'names'"
        found = ", ".join(name.strip()[:30] for name in names[:20])
        return f"no column '{self.column(role)}'; it has {found}. {remedy}"
