"""Why a job's folder differs from that of an earlier one: by the user's doing, or by the code's.

Both jobs are read from the board, with all that lies behind them, and compared field by field.
Where two folders differ although no setting and no file does, the code has moved the job, be it by
a stage's VERSION or by a correction.
"""

import re
from collections.abc import Iterable
from enum import Flag, auto
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config import schema
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import UNKEYED, Job, NamedJob
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.pipeline.stages.selecting import Select

_HASH = re.compile(r"-[0-9a-f]{10}(?=/|$)")
_KEY = re.compile(r"(.+-[0-9a-f]{10}(?:/seed\d+)?)(?:/[^/]+)?")  # with or without a file in it

# Records that hold nothing but what the user gave.
_GIVEN = (schema.Entry, InputFile, Checkpoint)
# The fields of other records that follow from it. Such a field needs adding here only if no key
# of the catalogue has its name.
_SETTINGS = {
    *(
        key
        for kind in vars(schema).values()
        if isinstance(kind, type) and issubclass(kind, schema.Entry)
        for key in kind.model_fields
    ),
    *("checkpoint", "composed", "crawl", "examples", "features", "input", "path", "pin", "rows"),
    *("runs", "seq_len", "sizes", "splits", "task", "task_text", "text_only", "training_rows"),
    "trials",
} - {"recipe"}  # outside the catalogue, that is a caption's wording


class Cause(Flag):
    NONE = 0
    USER = auto()  # a setting or a file differs
    CODE = auto()  # the same job has another folder now
    UNKNOWN = auto()  # the board lacks an earlier job


class Posted(NamedTuple):
    kind: type[Job]
    key: str


class Lineage:
    """Compares each pair of jobs once."""

    def __init__(self) -> None:
        self._causes: dict[tuple[Posted, str], Cause] = {}

    def cause(self, earlier: str, job: Job) -> Cause:
        """Return why `job` does not have the key `earlier`.

        For a view it is NONE if nothing differs but what the code put into the view itself.
        """
        return self._between(Posted(type(job), earlier), job)

    def _between(self, earlier: Posted, job: Job) -> Cause:
        if earlier.key == job.key:
            return Cause.NONE
        if (earlier, job.key) not in self._causes:
            self._causes[earlier, job.key] = self._compare(earlier, job)
        return self._causes[earlier, job.key]

    def _compare(self, earlier: Posted, job: Job) -> Cause:
        try:
            old = earlier.kind.read(job_store.path_of(*earlier))
        except FileNotFoundError:
            return Cause.UNKNOWN
        except ValidationError:  # other code wrote it
            return Cause.CODE
        cause = self._fields(old, job)
        if old.key != earlier.key:  # a VERSION was raised
            return cause | Cause.CODE
        return cause if cause or isinstance(job, NamedJob) else Cause.CODE

    def _fields(self, old: BaseModel, new: BaseModel) -> Cause:
        causes = Cause.NONE
        for name, field in type(new).model_fields.items():
            if UNKEYED not in field.metadata:
                before, now = getattr(old, name), getattr(new, name)
                if isinstance(new, Select) and name == "test" and before and now:
                    causes |= self._tested(before, now)
                else:
                    is_setting = isinstance(new, _GIVEN) or name in _SETTINGS
                    causes |= self._values(before, now, Cause.USER if is_setting else Cause.NONE)
        return causes

    def _tested(self, old: str, new: str) -> Cause:
        """Compare the test data of two runs, which are words that name jobs, and a version."""
        pairs = zip(old.split(), new.split(), strict=False)
        return _joined(self._values(before, now, Cause.NONE) for before, now in pairs)

    def _values(self, old: Any, new: Any, otherwise: Cause) -> Cause:
        """Return `otherwise` where the values differ in anything but the jobs that they name."""
        if old == new:
            return Cause.NONE
        if type(old) is not type(new):
            return otherwise
        if isinstance(new, Job):
            return self._fields(old, new) or (Cause.NONE if old.key == new.key else Cause.CODE)
        if isinstance(new, BaseModel):
            return self._fields(old, new)
        if isinstance(new, list):
            if list(map(_role, old)) != list(map(_role, new)):
                return otherwise | self._values(_by_role(old), _by_role(new), otherwise)
            return _joined(self._values(*pair, otherwise) for pair in zip(old, new, strict=True))
        if isinstance(new, dict):
            shared = (self._values(old[key], new[key], otherwise) for key in old.keys() & new)
            return _joined(shared) | (Cause.NONE if old.keys() == new.keys() else otherwise)
        if isinstance(new, Path | str) and (posted := _posted(new)):
            key = _key(posted.kind, old)
            if key and _role(key) == _role(posted.key):
                return self._between(Posted(posted.kind, key), job_store.find(*posted))
            return Cause.USER  # it is another entry's job
        return otherwise


def _joined(causes: Iterable[Cause]) -> Cause:
    joined = Cause.NONE
    for cause in causes:
        joined |= cause
    return joined


def _role(item: Any) -> str:
    """Return what tells an item from the others of its list, and outlasts a change of folder."""
    if isinstance(item, BaseModel):
        return str([getattr(item, name, None) for name in ("name", "task", "model", "seq_len")])
    return _HASH.sub("", str(item))


def _by_role(items: list[Any]) -> dict[str, Any]:
    return {_role(item): item for item in items}


def _key(kind: type[Job], reference: Path | str) -> str | None:
    """Return the key in a job's folder, in one of its files, or in the key itself."""
    match = _KEY.fullmatch(Path(reference).as_posix().removeprefix(f"{kind.AREA}/"))
    return match[1] if match else None


def _posted(reference: Path | str) -> Posted | None:
    """Return the job that a value names, if it names one."""
    if not _HASH.search(str(reference)) or Path(reference).is_absolute():
        return None
    for kind in job_store.KINDS:
        if (key := _key(kind, reference)) and job_store.path_of(kind, key).is_file():
            return Posted(kind, key)
    return None
