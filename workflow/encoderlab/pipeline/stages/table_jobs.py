"""The job that writes a table."""

from pathlib import Path

from encoderlab.config.schema import Kind, SplitName, Table
from encoderlab.files import Record
from encoderlab.pipeline.job import NamedJob
from encoderlab.pipeline.stages.audit_jobs import ModelInput
from encoderlab.text.preparation import Preparation

FAILURE = "failure"  # the column that a CSV has only if its table has a gap


class TaskColumn(Record):
    name: str
    kind: Kind
    title: str
    note: str | None
    splits: dict[SplitName, Path]
    check: Path | None = None  # its findings; a table of sizes has none


class PublishedFigure(Record):
    value: float
    quoted: bool = False  # the study took it from an earlier paper


class RunEntry(Record):
    """One model on one task at one length."""

    task: str
    model: str
    title: str
    seq_len: int
    reader: ModelInput | None = None  # a baseline has none
    failure: str | None = None  # why the cell is a gap
    selection: Path
    scores: list[Path]  # one a seed; none while exploring on dev
    source: str | None  # what the model reads text with, for the caption
    recipe: str | None  # how it trained, for the caption
    published: dict[str, PublishedFigure]
    preparation: Preparation  # for a run that an earlier release saved without it


class Tabulate(NamedJob):
    RULE = "table"
    AREA = "results/tables"
    OUTPUTS = ("csv", "tex", "md", "html")
    VERSION = 3

    table: Table
    tasks: list[TaskColumn]
    runs: list[RunEntry]
    studies: list[str]  # for the caption: what the published figures came from
    views: list[Path]  # prepared data and vectors, which are built along with the table
    provisional: bool = False  # written after a job failed, so the next run writes it again

    @classmethod
    def patterns(cls) -> list[str]:
        return [f"{cls.AREA}/{{key}}.{suffix}" for suffix in cls.OUTPUTS]

    def path(self, suffix: str) -> Path:
        return Path(self.AREA, f"{self.name}.{suffix}")

    @property
    def plots(self) -> Path:
        """A folder of side files."""
        return Path("results/plots", self.name)

    @property
    def findings(self) -> Path:
        """A side file with one caution a line, for the end of a run."""
        return Path("results/work/findings", self.name + ".txt")

    @property
    def last_whole(self) -> "Tabulate":
        """The name under which a whole table is kept when one with a gap replaces it."""
        return self.model_copy(update={"name": f"{self.name}.last-whole"})

    def is_current(self) -> bool:
        """Only while the runs that it names and its plots are there."""
        results = [path for run in self.runs for path in [run.selection, *run.scores]]
        return (
            super().is_current() and self.plots.is_dir() and all(path.is_file() for path in results)
        )

    def needs(self) -> list[Path]:
        return [
            *(path for task in self.tasks for path in task.splits.values()),
            *(path for run in self.runs for path in [run.selection, *run.scores]),
            *(task.check for task in self.tasks if task.check),
            *(r.reader.measurement for r in self.runs if r.reader and r.reader.measurement),
            *self.views,
        ]
