"""A table is written from these records of its tasks, its runs and its models' inputs."""

from pathlib import Path
from typing import Annotated, Self

from encoderlab import kinds
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import SplitName, Table
from encoderlab.files import UNKEYED, Record
from encoderlab.kinds.base import Kind
from encoderlab.models.network_config import MIN_CHARACTER_COUNT
from encoderlab.runs.table_index import TABLES
from encoderlab.text.preparation import Preparation

FORMATS = ("csv", "tex", "md", "html")


class ModelInput(Record):
    """These settings of a model decide how a text is tokenized for it."""

    title: str
    reading: InputSettings
    seq_lens: list[int] = []
    checkpoint: Checkpoint | None = None
    longest_span: int | None = None  # in units
    by_word: bool = False
    vectors: Path | None = None
    train: Path  # without a checkpoint or vectors, its units are known
    min_count: int = MIN_CHARACTER_COUNT  # if they occur this often
    awaited: bool = False  # the audit's page waits for the jobs that fetch or build its tokenizer
    obstacle: str | None = None  # why its tokenizer cannot be had
    measurement: Path | None = None  # its token statistics, if it is awaited

    @property
    def cuts_off(self) -> bool:
        return kinds.get(self.reading.kind).truncates(self.reading)


class TaskColumn(Record):
    name: str
    kind: str
    metric: str | None = None  # that leads, if it is not the kind's default
    title: str
    note: str | None
    splits: dict[SplitName, Path]
    check: Path | None = None  # its findings; a table of sizes has none
    seq_len: int | None = None  # the task's own, which replaces the table's lengths
    trained_on: str | None = None  # for a further test set, the task whose models it tests

    def sizes(self) -> dict[str, int]:
        """Return the number of examples in each split."""
        return {split: path.read_bytes().count(b"\n") for split, path in self.splits.items()}


class PublishedFigure(Record):
    value: float
    quoted: bool = False  # the study took it from an earlier paper


class RunEntry(Record):
    """A run is one model on one task at one sequence length."""

    task: str
    model: str
    title: str
    seq_len: int
    reader: ModelInput | None = None  # a baseline has none
    failure: str | None = None  # why the cell is a gap
    selection: Path
    scores: list[Path]  # one a seed; none while exploring on dev
    speed: Path | None = None  # its parameters and its measured speed, if the table shows either
    source: str | None  # what the model reads text with, for the caption
    recipe: str | None  # how it trained, for the caption
    published: dict[str, PublishedFigure]
    preparation: Preparation  # for a run that an earlier release saved without it


class TableSpec(Record):
    name: Annotated[str, UNKEYED]
    table: Table
    tasks: list[TaskColumn]
    runs: list[RunEntry]
    studies: list[str]  # for the caption: what the published figures came from

    def path(self, suffix: str) -> Path:
        return TABLES / f"{self.name}.{suffix}"

    def kind_of(self, task: str) -> Kind:
        return next(kinds.get(x.kind, x.metric) for x in self.tasks if x.name == task)

    @property
    def plots(self) -> Path:
        return Path("results/plots", self.name)

    @property
    def findings(self) -> Path:
        """Return the file with one caution a line, which the end of a run repeats."""
        return Path("results/work/findings", self.name + ".txt")

    @property
    def last_whole(self) -> Self:
        """Return this spec renamed for the backup of the last table without failed runs."""
        return self.model_copy(update={"name": f"{self.name}.last-whole"})
