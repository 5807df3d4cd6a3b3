"""A job lives in a folder whose name ends in a hash of all that decides its results."""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel

from encoderlab.files import Record

UNKEYED = "unkeyed"  # marks a field that says where something is, not what it is


class Job(Record):
    """One call of `python -m encoderlab.step`.

    Raise a stage's VERSION whenever the same job would now give other results,
    a changed default included.
    """

    AREA: ClassVar[str]
    OUTPUTS: ClassVar[tuple[str, ...]]
    VERSION: ClassVar[int] = 1

    name: Annotated[str, UNKEYED]

    @cached_property
    def key(self) -> str:
        identity = json.dumps([self.AREA, self.VERSION, _fields(self)], sort_keys=True)
        return f"{self.name}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"

    @property
    def folder(self) -> Path:
        return Path(self.AREA, self.key)

    @property
    def output(self) -> Path:
        return self.folder / self.OUTPUTS[0]

    @classmethod
    def patterns(cls) -> list[str]:
        """The outputs as a rule declares them."""
        return [f"{cls.AREA}/{{key}}/{name}" for name in cls.OUTPUTS]

    def needs(self) -> list[Path]:
        """The outputs of other jobs that must exist first."""
        return []

    def is_finished(self) -> bool:
        return all((self.folder / name).is_file() for name in self.OUTPUTS)


class View(Job):
    """A job that writes to fixed paths, and leaves a stamp to say which job it was."""

    @property
    def stamp(self) -> Path:
        return Path("results/work/stamps", self.AREA.removeprefix("results/"), self.name + ".key")

    @property
    def folder(self) -> Path:
        return Path(self.AREA, self.name)

    def is_current(self) -> bool:
        return self.stamp.is_file() and self.stamp.read_text(encoding="utf-8") == self.key + "\n"


def slug(name: str) -> str:
    """A name as part of a folder's name."""
    return re.sub(r"[^\w.-]+", "_", name)[:48].lstrip(".") or "_"


def _fields(record: BaseModel) -> dict[str, Any]:
    """Keys at their defaults are left out, so that a new key renames no folder."""
    return {
        name: _identity(value)
        for name, field in type(record).model_fields.items()
        if UNKEYED not in field.metadata and (value := getattr(record, name)) != field.default
    }


def _identity(value: Any) -> Any:
    match value:
        case Job():
            return value.key
        case BaseModel():
            return _fields(value)
        case list():
            return [_identity(item) for item in value]
        case dict():
            return {key: _identity(item) for key, item in value.items()}
        case Path():
            return value.as_posix()
    return value
