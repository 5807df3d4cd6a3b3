"""Match a file's columns to roles such as text, label and spans."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

from encoderlab.io.paths import is_path, roots

ID_NAME = re.compile(r"\b(id|uid|uuid|guid|key)\b|编号|\bmã\b")  # in a column's plain name


@lru_cache(4096)
def plain(name: str) -> str:
    """Normalise a column name's case, width, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


@dataclass(frozen=True)
class Roles:
    """Roles say which columns a file must have. Without `shapes`, every column is read."""

    shapes: Sequence[tuple[str, ...]] = ()  # the sets of roles that a row may have
    mapped: Mapping[str, str] = field(default_factory=dict)  # the column of a role
    fields: Mapping[str, str] = field(default_factory=dict)  # cells that the path supplies
    exact: bool = False  # cells keep the spaces around them
    bare: Literal["texts", "answers"] | None = None  # what a file of plain lines would hold
    typed: bool = False  # cells show which of them their file stores as numbers or dates
    # The role of each plain name that a model's task read. It marks a header, but may be missing.
    expected: Mapping[str, str] = field(default_factory=dict)
    paths: Sequence[str] = ()  # that become further columns, like those among `mapped`
    remedy: str | None = None  # for a missing column, where the file is not a task's

    @cached_property
    def _wanted(self) -> list[dict[str, str]]:
        shapes = [shape for shape in self.shapes if self.mapped.keys() <= set(shape)]
        return [{x: plain(self.column(x)) for x in shape} for shape in shapes or [(*self.mapped,)]]

    def column(self, role: str) -> str:
        return self.mapped.get(role, role)

    @property
    def has_names(self) -> bool:
        """Tell whether a header can be found by its names. Columns that go by number have none."""
        return any(not name.isdigit() for name in self._wanted[-1].values())

    def match(self, names: Iterable[str]) -> dict[str, str] | None:
        """Return each role's normalised column name, or None if a required column is missing."""
        present = set(map(plain, [*names, *self.fields]))
        return next((wanted for wanted in self._wanted if present >= {*wanted.values()}), None)

    def match_header(self, names: Sequence[str]) -> dict[str, str] | None:
        """Match a table's columns, of which a path needs only those that it starts from."""
        present = set(map(plain, [*names, *self.fields]))
        given = filter(is_path, self.mapped.values())
        return self.match([*names, *(x for x in given if present >= {*map(plain, roots(x))})])

    def keeps_spaces(self, names: list[str]) -> bool:
        return self.exact or bool({"spans", "answers"} & (self.match_header(names) or {}).keys())

    def values(self, cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """Return one row's value for each role."""
        named = [*cells, *self.fields.items()]
        if not (wanted := self.match(name for name, _ in named)):
            raise ValueError(self.complaint([name for name, _ in named]))
        values = {}
        for role, column in wanted.items():
            values[role], *others = [value for name, value in named if plain(name) == column]
            if any(other != values[role] for other in others):
                raise ValueError(
                    f"'{self.column(role)}' is given twice, by two columns or by a column "
                    "and the file's name. Rename one of them"
                )
        return values

    def complaint(self, names: list[str]) -> str | None:
        if self.match_header(names) is not None:
            return None
        present = set(map(plain, [*names, *self.fields]))
        role = next(role for role, name in self._wanted[-1].items() if name not in present)
        problem = f"no column '{self.column(role)}'; it has {listed(names)}"
        other = "put {target} in the file pattern, " if role == "target" else ""
        remedy = f"Set columns.{role}, {other}or let `encoderlab init` draft the task"
        return f"{problem}. {self.remedy or remedy}" if self.shapes else problem


def listed(names: Iterable[str]) -> str:
    return ", ".join([" ".join(name.split())[:30] for name in names if name.strip()][:20])
