"""Where planning posts each job as a JSON file, for its rule and for a rerun by hand.

Jobs are files, not command lines, because a crawl can list thousands of inputs and
because a cluster node must find its job without planning again.
"""

import time
from pathlib import Path
from threading import Event
from typing import TypeVar

from encoderlab.errors import InputError
from encoderlab.files import write_lines
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.stages import audit_jobs, data_jobs, model_jobs, pretrain_jobs, table_jobs

STATE = Path(".snakemake/encoderlab")

KINDS: list[type[Job]] = [
    kind
    for module in (audit_jobs, data_jobs, model_jobs, pretrain_jobs, table_jobs)
    for kind in vars(module).values()
    if getattr(kind, "__module__", None) == module.__name__ and hasattr(kind, "RULE")
]

_guest = Event()

J = TypeVar("J", bound=Job)


def path_of(kind: type[Job], key: str) -> Path:
    return STATE / "jobs" / kind.__name__ / f"{key}.json"


def post(job: J) -> J:
    path, text = path_of(type(job), job.key), job.model_dump_json(indent=1)
    posted = path.read_text(encoding="utf-8") if path.is_file() else ""
    if posted != text + "\n" and (isinstance(job, NamedJob) or not (posted and _guest.is_set())):
        write_lines(path, [text], durable=False)  # every plan checks it
    return job


def share() -> None:
    """Another run is at work here. Its queued jobs must find their files as it wrote them.

    Two plans of one job differ only in what is unkeyed, such as a pretraining's processes.
    """
    _guest.set()


def find(kind: type[J], key: str) -> J:
    path = path_of(kind, key)
    if not path.is_file():
        raise InputError(
            f"No table has planned {kind.AREA}/{key}. Ask for results/tables/NAME.csv instead."
        )
    return kind.read(path)


def writer_of(path: Path) -> Job | None:
    """The planned job that has `path` among its outputs, unless that is a view."""
    for kind in KINDS:
        if (
            path.name in kind.OUTPUTS
            and path.is_relative_to(kind.AREA)
            and not issubclass(kind, NamedJob)
        ):
            return find(kind, path.parent.relative_to(kind.AREA).as_posix())
    return None


def holds(path: Path, kind: type[Job]) -> bool:
    return path.resolve().is_relative_to(path_of(kind, "any").parent.resolve())


def clock() -> Path:
    """A file that is newer than any output so far.

    Its text is new too, since Snakemake overlooks a newer input with the checksum of before.
    """
    write_lines(path := STATE / "clock", [str(time.time_ns())], durable=False)
    return path
