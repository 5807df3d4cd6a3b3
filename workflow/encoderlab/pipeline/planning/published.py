"""Find the studies' own figures for the cells whose data and model are the studies'."""

import csv
from pathlib import Path

import yaml

from encoderlab.config.schema import RAW, Catalogue, Model, Source, Task, Vectors
from encoderlab.files import Record
from encoderlab.report.spec import PublishedFigure

# The studies state no hidden size, and a caption names the vectors' corpus.
_FREE = {"title", "note", "recipe", "hidden", "corpora"}
_FREE |= {"seq_len", "also_test"}  # A figure names its own length and test set.


class Study(Record):
    """A study's entries are kept apart from the catalogue, which users edit."""

    summary: str
    sources: dict[str, Source]
    tasks: dict[str, Task]
    models: dict[str, Model]
    vectors: dict[str, Vectors] = {}


class Published:
    def __init__(self, catalogue: Catalogue, home: Path) -> None:
        self._catalogue = catalogue
        studies = yaml.safe_load((home / "data/studies.yaml").read_text(encoding="utf-8"))
        self._studies = [Study(**study) for study in studies.values()]
        with (home / "data/published.csv").open(encoding="utf-8", newline="") as file:
            self._rows = list(csv.DictReader(file))

    def study(self, task: str) -> Study | None:
        """Return the study that used exactly this task's data, if one did."""
        entry, sources = self._catalogue.tasks[task], self._catalogue.sources
        for study in self._studies:
            if task in study.tasks and _same(entry, study.tasks[task]):
                paths = [Path(path) for path in _paths(entry)]
                names = [n for n in study.sources if any(p.is_relative_to(RAW / n) for p in paths)]
                if all(_same_file(sources.get(name), study.sources[name]) for name in names):
                    return study
        return None

    def figures(self, task: str, model: str, seq_len: int) -> dict[str, PublishedFigure]:
        study, entry = self.study(task), self._catalogue.models[model]
        unpinned = entry.model_copy(update={"encoder": (entry.encoder or "").partition("@")[0]})
        if not (study and model in study.models and _same(unpinned, study.models[model])):
            return {}
        if theirs := study.vectors.get(str(entry.encoder)):
            ours = self._catalogue.vectors.get(str(entry.encoder))
            if not (ours and _same(ours.model_copy(update={"language": None}), theirs)):
                return {}
        return {
            row["metric"]: PublishedFigure(value=float(row["value"]), quoted=bool(row["quoted"]))
            for row in self._rows
            if (row["task"], row["model"]) == (task, model) and row["seq_len"] in ("", str(seq_len))
        }


def _paths(task: Task) -> list[str]:
    return [path for part in (task.files, task.train, task.dev, task.test) for path in part or []]


def _same(ours: Record, theirs: Record) -> bool:
    return ours.model_dump(exclude=_FREE) == theirs.model_dump(exclude=_FREE)


def _same_file(ours: Source | None, theirs: Source) -> bool:
    """Compare two sources by their checksums, or by their addresses if none is known."""
    if ours is None:
        return False
    return ours.sha256 == theirs.sha256 if theirs.sha256 else ours.url == theirs.url
