"""A job lives in a folder whose name ends in a hash of all that decides its results."""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel

from encoderlab.files import UNKEYED, Record, sha256
from encoderlab.pipeline.resources.demands import Work
from encoderlab.runs.provenance import Provenance

if TYPE_CHECKING:
    from encoderlab.nn.training.resuming import ResumeFile
    from encoderlab.pipeline.resources.site import Site

Inputs = dict[str, list[Path]]
RESUME_STATE = "checkpoint.pt"  # a side file of the jobs that train


class Job(Record):
    """One call of `python -m encoderlab.step`.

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
        """Safe in a shell, since executors put it into the commands that they submit."""
        identity = json.dumps([self.AREA, self.VERSION, _fields(self)], sort_keys=True)
        name = re.sub(r"[^\w./+-]+", "_", self.name)
        return f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"

    @property
    def wildcard(self) -> str:
        """What `{key}` stands for in the rule."""
        return self.key

    @property
    def log(self) -> Path:
        return Path(self.log_pattern().format(key=self.wildcard))

    @classmethod
    def log_pattern(cls) -> str:
        return f"results/logs/{cls.RULE}/{{key}}.log"

    @property
    def folder(self) -> Path:
        return Path(self.AREA, self.wildcard)

    @property
    def output(self) -> Path:
        return self.folder / self.OUTPUTS[0]

    @classmethod
    def patterns(cls) -> list[str]:
        """The outputs as a rule declares them."""
        return [f"{cls.AREA}/{{key}}/{name}" for name in cls.OUTPUTS]

    def inputs(self) -> Inputs:
        """Return the outputs of other jobs that this one reads, under the names of its rule."""
        return {}

    def needs(self) -> list[Path]:
        return [path for paths in self.inputs().values() for path in paths]

    def work(self, site: "Site") -> Work:
        """Estimate the memory, threads, time and GPUs of a job that may go to a cluster."""
        raise NotImplementedError(f"{self.RULE} is a local rule, which states its own memory")

    def run(self) -> None:
        """Write the outputs. Imports are late, so that a job loads only the libraries it uses."""
        raise NotImplementedError

    def is_stale(self) -> bool:
        """Tell whether the outputs exist, but the job must run again before they can be used."""
        return False

    def is_finished(self) -> bool:
        return all(Path(path.format(key=self.wildcard)).is_file() for path in self.patterns())

    def fingerprint(self) -> str:
        """The job and the content of its inputs. Saved state is taken up only under the same."""
        inputs = [sha256(path) for path in self.needs() if path.is_file()]
        return hashlib.sha256(" ".join([self.key, *inputs]).encode()).hexdigest()

    def resume_file(self) -> "ResumeFile":
        from encoderlab.nn.training.resuming import ResumeFile

        return ResumeFile(self.folder / RESUME_STATE, self.fingerprint())

    def provenance(self, *facts: Any) -> Provenance:
        return Provenance.of(self.key, self.VERSION, *facts)


class ReadsCheckpoint(Job):
    """A job that may take the place of a wrong result. See `corrections`."""

    corrected: bool = False


class NamedJob(Job):
    """A job that writes to fixed paths, and leaves a stamp to say which job it was."""

    @property
    def stamp(self) -> Path:
        return Path("results/work/stamps", self.AREA.removeprefix("results/"), self.name + ".key")

    @property
    def wildcard(self) -> str:
        return self.name

    def is_current(self) -> bool:
        return self.stamp.is_file() and self.stamp.read_text(encoding="utf-8") == self.key + "\n"

    def is_stale(self) -> bool:
        return self.is_finished() and not self.is_current()


def slug(name: str) -> str:
    """A name as part of a folder's name."""
    return re.sub(r"[^\w.-]+", "_", name)[:48].lstrip(".") or "_"


def _fields(record: BaseModel) -> dict[str, Any]:
    """Keys at their defaults are left out, so that a new key renames no folder."""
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
