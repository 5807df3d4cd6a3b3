"""Where planning posts each job as a JSON file, for its rule and for a rerun by hand.

Jobs are files, not command lines, because a crawl can list thousands of inputs and
because a cluster node must find its job without planning again.
"""

from pathlib import Path
from typing import TypeVar

from encoderlab.errors import InputError
from encoderlab.files import write_lines
from encoderlab.plan.keys import Job

STATE = Path(".snakemake/encoderlab")

J = TypeVar("J", bound=Job)


def path_of(kind: type[Job], key: str) -> Path:
    return STATE / "jobs" / kind.__name__ / f"{key}.json"


def post(job: J) -> J:
    path, text = path_of(type(job), job.key), job.model_dump_json(indent=1)
    if not path.is_file() or path.read_text(encoding="utf-8") != text + "\n":
        write_lines(path, [text])
    return job


def find(kind: type[J], key: str) -> J:
    path = path_of(kind, key)
    if not path.is_file():
        raise InputError(
            f"No table has planned {kind.AREA}/{key}. Ask for results/tables/NAME.csv instead."
        )
    return kind.read(path)


def holds(path: Path, kind: type[Job]) -> bool:
    return path.resolve().is_relative_to(path_of(kind, "any").parent.resolve())


def clock() -> Path:
    """A file that is newer than any output so far."""
    STATE.mkdir(parents=True, exist_ok=True)
    (path := STATE / "clock").touch()
    return path
