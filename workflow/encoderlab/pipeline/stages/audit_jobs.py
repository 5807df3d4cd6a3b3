"""The jobs that check a task's data, measure how models read it, and show both as a page."""

from collections.abc import Iterator
from pathlib import Path

from encoderlab.config.schema import Kind, SplitName
from encoderlab.files import Record
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.stages.data_jobs import Audit
from encoderlab.pipeline.stages.model_jobs import MIN_CHARACTER_COUNT, Checkpoint, InputSettings


class ModelInput(Record):
    """A model, as far as it decides how a text is cut."""

    title: str
    reading: InputSettings
    seq_lens: list[int] = []
    checkpoint: Checkpoint | None = None
    longest_span: int | None = None  # in units
    by_word: bool = False
    vectors: Path | None = None
    train: Path  # without a checkpoint or vectors, its units are known
    min_count: int = MIN_CHARACTER_COUNT  # if they occur this often
    awaited: bool = False  # the page waits for the jobs that fetch or build its tokenizer
    obstacle: str | None = None
    measurement: Path | None = None  # the output of its Measure job, if it is awaited

    @property
    def cuts_off(self) -> bool:
        return self.reading.truncates

    def needs(self) -> Iterator[Path]:
        if self.awaited:
            yield from self.checkpoint.needs() if self.checkpoint else filter(None, [self.vectors])


class CheckedPart(Record):
    """What became of the files under one key of a task."""

    splits: list[SplitName]  # that are cut from them
    files: Path
    rows: Path
    examples: Path
    dropped: list[Path]


class Check(Job):
    """Finds what weakens the splits that a table reads. Training waits for it."""

    RULE = "check"
    AREA = "results/work/checks"
    OUTPUTS = ("findings.jsonl",)

    kind: Kind
    language: str
    splits: dict[SplitName, Path]
    parts: list[CheckedPart]
    row_per_target: bool = False  # as in Audit

    def needs(self) -> list[Path]:
        ledgers = (path for part in self.parts for path in [part.files, part.rows, *part.dropped])
        return [*self.splits.values(), *ledgers]


class MeasureTokens(Job):
    """Runs a model's tokenizer over the splits that a table reads."""

    RULE = "measure"
    AREA = "results/work/readings"
    OUTPUTS = ("reading.json",)

    reader: ModelInput
    splits: dict[SplitName, Path]

    @classmethod
    def of(cls, task: str, reader: ModelInput, splits: dict[SplitName, Path]) -> "MeasureTokens":
        """Return the job that all titles and lengths of one tokenizer share."""
        reading = reader.reading.model_copy(update={"overflow": "windows"})
        plain = reader.model_copy(update={"title": "", "seq_lens": [], "reading": reading})
        return cls(name=f"{task}/tokens", reader=plain, splits=splits)

    def needs(self) -> list[Path]:
        return [*self.splits.values(), *self.reader.needs()]


class AuditPage(NamedJob):
    RULE = "audit_page"
    AREA = Audit.AREA
    OUTPUTS = ("audit.html",)

    kind: Kind
    audit: str  # its key
    readers: list[ModelInput]

    @property
    def stamp(self) -> Path:
        return Path("results/work/stamps/pages", self.name + ".key")

    def needs(self) -> list[Path]:
        own = [self.folder / name for name in Audit.OUTPUTS]
        return [*own, *(reader.measurement for reader in self.readers if reader.measurement)]
