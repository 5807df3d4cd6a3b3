"""Find the studies' own figures for the cells whose data and model are the studies'."""

import csv
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import model_validator

from encoderlab import methods
from encoderlab.config import suites
from encoderlab.config.schema import RAW, Catalogue, Source, Task, Vectors
from encoderlab.files import Record
from encoderlab.io.formats import COLUMN
from encoderlab.methods.base import Method
from encoderlab.report.spec import PublishedFigure

# The studies state no hidden size, and a caption names the vectors' corpus.
_FREE = {"title", "note", "recipe", "hidden", "corpora", "exclude"}
_FREE |= {"seq_len", "also_test"}  # A figure names its own length and test set.


class Study(Record):
    """A study's entries are kept apart from the catalogue, which users edit."""

    summary: str
    cited_as: str | None = None  # beside each figure of a table of replications
    sources: dict[str, Source]
    tasks: dict[str, Task]
    models: dict[str, methods.AnyMethod]
    vectors: dict[str, Vectors] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_suite(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """Look up the entries that a study only names, in its `suite` as that is shipped."""
        if "suite" not in keys:
            return keys
        shipped = suites.entries({"suites": keys["suite"]})
        named = {x: {name: shipped[x][name] for name in keys[x]} for x in ("tasks", "models")}
        own = {key: value for key, value in keys.items() if key != "suite"}
        return own | named | {"sources": shipped.get("sources", {})}


class Published:
    def __init__(self, catalogue: Catalogue, home: Path) -> None:
        self._catalogue = catalogue
        studies = yaml.safe_load((home / "data/studies.yaml").read_text(encoding="utf-8"))
        self._declared: list[dict[str, Any]] = list(studies.values())
        self.study = cache(self._study)
        with (home / "data/published.csv").open(encoding="utf-8", newline="") as file:
            self._rows = list(csv.DictReader(file))

    def _study(self, task: str) -> Study | None:
        """Return the study that used exactly this task's data, if one did."""
        entry, sources = self._catalogue.tasks[task], self._catalogue.sources
        for study in (Study(**keys) for keys in self._declared if task in keys["tasks"]):
            if _same(entry, study.tasks[task]):
                names = [n for n in study.sources if any(_reads(p, n) for p in _paths(entry))]
                if all(_same_file(sources.get(name), study.sources[name]) for name in names):
                    return study
        return None

    def figures(self, task: str, model: str, seq_len: int) -> dict[str, PublishedFigure]:
        study, entry = self.study(task), methods.of(self._catalogue, model)
        if not (study and model in study.models):
            return {}
        if not _same(_unpinned(entry), _unpinned(study.models[model])):
            return {}
        if theirs := study.vectors.get(str(entry.needs.encoder)):
            ours = self._catalogue.vectors.get(str(entry.needs.encoder))
            if not (ours and _same(ours.model_copy(update={"language": None}), theirs)):
                return {}
        return {
            row["metric"]: PublishedFigure(
                value=float(row["value"]), quoted=bool(row["quoted"]), source=study.cited_as
            )
            for row in self._rows
            if (row["task"], row["model"]) == (task, model) and row["seq_len"] in ("", str(seq_len))
        }


def _paths(task: Task) -> list[str]:
    parts = task.files, task.train, task.dev, task.test, task.documents, task.queries
    return [path for part in parts for path in part or []]


def _reads(path: str, source: str) -> bool:
    is_column = fnmatch((RAW / source).as_posix(), path.replace(COLUMN, "*"))
    return is_column or Path(path).is_relative_to(RAW / source)


def _unpinned(model: Method) -> Method:
    encoder = model.needs.encoder
    return model.model_copy(update={"encoder": encoder.partition("@")[0]} if encoder else {})


def _same(ours: Record, theirs: Record) -> bool:
    return ours.model_dump(exclude=_FREE) == theirs.model_dump(exclude=_FREE)


def _same_file(ours: Source | None, theirs: Source) -> bool:
    """Compare two sources by their checksums, or by their addresses if none is known."""
    if ours is None:
        return False
    return ours.sha256 == theirs.sha256 if theirs.sha256 else ours.url == theirs.url
