"""A job lives in a folder whose name ends in a hash of all that decides its results."""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel

from encoderlab.files import UNKEYED, Record, sha256, text_of
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.runs.provenance import Provenance, source_digest
from encoderlab.runs.resuming import ResumeFile

Inputs = dict[str, list[Path]]
RESUME_STATE = "checkpoint.pt"  # a side file of the jobs that train
SIGNATURE = "conventions.txt"  # a side file that no release before 0.3.0 has written


class Job(Record):
    """A job is one call of `python -m encoderlab.step`, and its class is a stage of the pipeline.

    Raise a stage's VERSION whenever the same job would now give other results,
    a changed default included.
    """

    RULE: ClassVar[str]
    AREA: ClassVar[str]
    OUTPUTS: ClassVar[tuple[str, ...]]
    VERSION: ClassVar[int] = 1

    name: Annotated[str, UNKEYED]

    @cached_property
    def key(self) -> str:
        """Return the job's name and hash, in characters that are safe in a shell."""
        digest = short_hash([self.AREA, self.VERSION, _identity(self.hashed())])
        return f"{folder_name(self.name)}-{digest}"

    def hashed(self) -> dict[str, Any]:
        """Return what decides the job's results, by name."""
        return _fields(self)

    @property
    def digest(self) -> str:
        """Return the job's hash, which does not depend on its name."""
        return self.key.rpartition("-")[2]

    @property
    def wildcard(self) -> str:
        """Return what `{key}` stands for in the job's rule."""
        return self.key

    @property
    def log(self) -> Path:
        return Path(f"results/logs/{self.RULE}/{self.wildcard}.log")

    @property
    def folder(self) -> Path:
        return Path(self.AREA, self.wildcard)

    @property
    def output(self) -> Path:
        return self.folder / self.OUTPUTS[0]

    @classmethod
    def patterns(cls) -> list[str]:
        """Return the outputs as a rule declares them."""
        return [f"{cls.AREA}/{{key}}/{name}" for name in cls.OUTPUTS]

    @property
    def outputs(self) -> list[Path]:
        return [Path(pattern.format(key=self.wildcard)) for pattern in self.patterns()]

    @property
    def code_stamp(self) -> Path:
        """Return the side file that says which code has written the outputs."""
        return self.folder / ".code"

    def is_by_this_code(self) -> bool:
        return text_of(self.code_stamp) == source_digest()

    def changed(self, **fields: Any) -> Self:
        """Return a job with other fields. Unlike `model_copy`, this computes its key anew."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(own | fields)

    def as_corrected(self) -> Self:
        """Return the job that makes this one's results again in another folder."""
        return self.changed(corrected=True)

    def inputs(self) -> Inputs:
        """Return the outputs of other jobs that this one reads, under the names of its rule."""
        return {}

    def needs(self) -> list[Path]:
        return [path for paths in self.inputs().values() for path in paths]

    def work(self, site: Site) -> Work:
        """Estimate the memory, threads, time and GPUs of a job that may go to a cluster."""
        raise NotImplementedError(f"{self.RULE} is a local rule, which states its own memory")

    @property
    def group(self) -> str | None:
        """Name the short jobs that are ready at the same time, which a cluster may run as one."""
        return None

    def run(self) -> None:
        """Write the outputs. Imports are late, so that a job loads only the libraries it uses."""
        raise NotImplementedError

    def on_behalf_of(self) -> "Job | None":
        """Return the job whose work this one does in that job's folder, as a race's jobs do."""
        return None

    def is_stale(self) -> bool:
        """Tell whether the outputs exist, but the job must run again before they can be used."""
        return False

    def is_finished(self) -> bool:
        return all(map(Path.is_file, self.outputs))

    def is_up_to_date(self) -> bool:
        return self.is_finished() and not self.is_stale()

    def fingerprint(self) -> str:
        """Hash the job with the content of its inputs. Only a matching checkpoint is resumed."""
        inputs = [sha256(path) for path in self.needs() if path.is_file()]
        return hashlib.sha256(" ".join([self.key, *inputs]).encode()).hexdigest()

    def resume_file(self) -> ResumeFile:
        return ResumeFile(self.folder / RESUME_STATE, self.fingerprint())

    def provenance(self, *facts: Any) -> Provenance:
        return Provenance.of(self.key, self.VERSION, *facts)


class Correctable(Job):
    """A job that reads an encoder or data may have a second folder, as `corrections` explains."""

    corrected: bool = False


class NamedJob(Job):
    """A named job writes to fixed paths, and records its hash in a stamp file."""

    @property
    def stamp(self) -> Path:
        return Path("results/work/stamps", self.AREA.removeprefix("results/"), self.name + ".key")

    @property
    def code_stamp(self) -> Path:
        return self.stamp.with_suffix(".code")

    @property
    def wildcard(self) -> str:
        return self.name

    def is_current(self) -> bool:
        return text_of(self.stamp) == self.key

    def is_stale(self) -> bool:
        return self.is_finished() and not self.is_current()


def short_hash(content: object) -> str:
    """Return ten characters that stand for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


def folder_name(name: str) -> str:
    """Return a job's name as its folder has it."""
    return re.sub(r"[^\w./+-]+", "_", name)


def _fields(record: BaseModel) -> dict[str, Any]:
    """Return the fields to hash. Defaults are left out, so a new field renames no folder."""
    return {
        name: _identity(value)
        for name, field in type(record).model_fields.items()
        if UNKEYED not in field.metadata and (value := getattr(record, name)) != field.default
    } | dict(_identity(record.model_extra or {}))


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
