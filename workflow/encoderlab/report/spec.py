"""A table is written from these records of its tasks, its runs and its models' inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from encoderlab import kinds
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import SplitName, Table
from encoderlab.data.quality.findings import GROUPS, Finding
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record
from encoderlab.kinds.base import Kind
from encoderlab.models.network_config import MIN_CHARACTER_COUNT
from encoderlab.runs import suspect_files
from encoderlab.runs.table_index import TABLES
from encoderlab.text.preparation import Preparation
from encoderlab.text.wording import listed

FORMATS = ("csv", "tex", "md", "html")


class ModelInput(Record):
    """These settings of a model decide how a text is tokenized for it."""

    title: str
    reading: InputSettings
    seq_lens: list[int] = []
    checkpoint: EncoderFiles | None = None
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
    language: str | None = None  # a bundle of an earlier release has none
    metric: str | None = None  # that leads, if it is not the kind's default
    title: str
    note: str | None
    splits: dict[SplitName, Path]
    check: Path | None = None  # its findings; a table of sizes has none
    seq_len: int | None = None  # the task's own, which replaces the table's lengths
    trained_on: str | None = None  # for a further test set, the task whose models it tests
    folds: int | None = None  # if it is cross-validated
    shots: int | None = None

    @property
    def groups(self) -> Path | None:
        """Return the file in which its check says which rows depend on each other."""
        return self.check and self.check.with_name(GROUPS)

    @property
    def can_be_averaged(self) -> bool:
        """Tell whether its leading metric is a percentage for which higher is better."""
        kind = kinds.get(self.kind, self.metric)
        return kind.metric not in kind.own_units | kind.lower_is_better

    def length(self, seq_len: int) -> int:
        """Return its length in the grid for one of the table's lengths."""
        return self.seq_len or seq_len

    def sizes(self) -> dict[str, int]:
        """Return the number of examples in each split."""
        return {split: path.read_bytes().count(b"\n") for split, path in self.splits.items()}


class PublishedFigure(Record):
    value: float
    quoted: bool = False  # the study took it from an earlier paper
    source: str | None = None  # the study's short name


class SmallerRun(Record):
    """Such a run trains the same model on a subset, to show what more labels have gained."""

    train_size: int
    selection: Path
    scores: list[Path]


class UnlistedMember(Record):
    """Such a member of an ensemble has no row of its own, so the ensemble carries its cautions."""

    reader: ModelInput | None
    selection: Path


class PretrainedSource(Record):
    """A run's model is built on such an entry, which has learned from corpora here."""

    section: str  # vectors, tokenizers or encoders
    name: str
    searches: list[Path]  # of those corpora, for the task's texts
    report: Path | None = None  # of an encoder
    validation: Path | None = None
    is_read: bool = False  # It is the model's own encoder, and not a base or a member's.
    snapshot: int | None = None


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
    smaller: list[SmallerRun] = []
    speed: Path | None = None  # its parameters and its measured speed, if the table shows either
    source: str | None  # what the model reads text with, for the caption
    recipe: str | None  # how it trained, for the caption
    member_titles: dict[str, str] = {}  # of an ensemble's models, by name
    unlisted: dict[str, UnlistedMember] = Field(default={}, exclude_if=lambda found: not found)
    pretrained: list[PretrainedSource] = Field(default=[], exclude_if=lambda found: not found)
    published: dict[str, PublishedFigure]
    preparation: Preparation  # for a run that an earlier release saved without it


class TokenizerCell(Record):
    """A table of tokenizers measures each of them on each of its texts."""

    tokenizer: str
    title: str
    text: str  # the name of a corpus or a task
    text_title: str
    measurement: Path
    has_learned: bool  # from that text


class TableSpec(Record):
    name: Annotated[str, UNKEYED]
    table: Table
    tasks: list[TaskColumn]
    runs: list[RunEntry]
    studies: list[str]  # for the caption: what the published figures came from
    tokenizers: list[TokenizerCell] = Field(default=[], exclude_if=lambda found: not found)

    @model_validator(mode="after")
    def _has_the_average_that_it_asks_for(self) -> Self:
        if "average" in (self.table.show or []) and not self.averaged:
            others = [f"'{task.name}'" for task in self.tasks if not task.can_be_averaged]
            reason = f" That rules out {', '.join(others)}, unless 'metric' names another."
            raise InputError(
                f"tables.{self.name}: an average needs two tasks whose leading metric is a "
                f"percentage for which higher is better.{reason if others else ''} Add a task, "
                "or take 'average' out of 'show'."
            )
        return self

    @property
    def averaged(self) -> list[TaskColumn]:
        """Return the tasks of the average, or none if the table has no average."""
        tasks = [task for task in self.tasks if task.can_be_averaged]
        return tasks if "average" in self.table.shown and len(tasks) > 1 else []

    @property
    def titles(self) -> dict[str, str]:
        """Return each model's title, in the printed order."""
        return {run.model: run.title for run in self.runs}

    def lengths(self, tasks: Sequence[TaskColumn]) -> list[int]:
        """Return the lengths that each give these tasks another grid."""
        return self.table.seq_lens[:1] if all(t.seq_len for t in tasks) else self.table.seq_lens

    def at_lengths(self, task: str, seq_lens: Sequence[int | None]) -> str:
        """Return words such as " at length 50", or none if that is true of all a task's runs."""
        own = [str(length) for length in dict.fromkeys(seq_lens) if length]
        every = self.lengths([column for column in self.tasks if column.name == task])
        return f" at length {listed(own)}" if 0 < len(own) < len(every) else ""

    def path(self, suffix: str) -> Path:
        return TABLES / f"{self.name}.{suffix}"

    def kind_of(self, task: str, split: SplitName = "test") -> Kind:
        """Return the kind that scores a split. A further test set's dev is that of its task."""
        columns = {column.name: column for column in self.tasks}
        own = columns[task]
        source = columns[own.trained_on] if own.trained_on and split != "test" else own
        return kinds.get(own.kind, own.metric, source.language)

    @property
    def plots(self) -> Path:
        return Path("results/plots", self.name)

    @property
    def findings(self) -> Path:
        """Return the file with one caution a line, which the end of a run repeats."""
        return Path("results/work/findings", self.name + ".txt")

    @property
    def summary(self) -> Path:
        """Return the file with the table and its advice as plain text, for a terminal."""
        return Path("results/work/summaries", self.name + ".txt")

    @property
    def suspects(self) -> Path:
        return suspect_files.path_of(self.name)

    @property
    def record(self) -> Path:
        return TableRecord.path_of(self.name)

    @property
    def last_whole(self) -> Self:
        """Return this spec renamed for the backup of the last table without failed runs."""
        return self.model_copy(update={"name": f"{self.name}.last-whole"})


class TableRecord(Record):
    """A table's record says what it was written from. It has no text and no absolute path."""

    spec: TableSpec
    findings: list[Finding]

    @staticmethod
    def path_of(table: str) -> Path:
        return Path("results/work/tables", table + ".json")

    @classmethod
    def of(cls, spec: TableSpec, findings: list[Finding]) -> Self:
        """Leave out what only leads to the findings, or is only needed to predict."""
        unread: dict[str, object] = {
            "reader": None,
            "unlisted": {},
            "smaller": [],
            "preparation": Preparation(),
        }
        fields = {name: getattr(spec, name) for name in TableSpec.model_fields}
        fields["runs"] = [run.model_copy(update=unread) for run in spec.runs]
        return cls(spec=TableSpec(**fields), findings=findings)
