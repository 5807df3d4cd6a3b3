"""The jobs that bring in data and prepare it."""

from pathlib import Path
from typing import Annotated

from encoderlab.config.schema import SPLITS, Columns, Kind, Size, Source, SplitName
from encoderlab.files import Record
from encoderlab.pipeline.job import UNKEYED, Job, NamedJob

RAW = Path("data/raw")


class Fetch(Job):
    """The output is a receipt: Snakemake deletes outputs, and the file may be a user's own."""

    RULE = "fetch"
    AREA = "results/work/sources"
    OUTPUTS = ("receipt.json",)

    path: Path  # inside data/raw
    pin: str
    source: Annotated[Source, UNKEYED]
    mirror: Annotated[Path | None, UNKEYED] = None


class Receipt(Record):
    sha256: str


class FetchSplit(Job):
    """One split of a labelled Hub data set."""

    RULE = "fetch_split"
    AREA = "results/work/datasets"
    OUTPUTS = ("rows.parquet",)

    dataset: str
    subset: str | None = None
    split: str
    files: dict[str, str] = {}  # SHA-256 by name, if the data set is a folder


class InputFile(Record):
    """A user's file with its checksum at planning, or a download."""

    name: str
    path: Annotated[Path, UNKEYED]
    sha256: str | None = None
    fetch: Fetch | None = None
    split: FetchSplit | None = None
    fields: dict[str, str] = {}  # columns that the path supplies
    member: str | None = None  # inside a zip file, or a workbook's sheet
    column: str | None = None  # for a file that holds one column,
    beside: list["InputFile"] = []  # and those that hold the others

    @property
    def whole_path(self) -> Path:
        return self.path / (self.member or "")

    @property
    def shown(self) -> str:
        return self.name if self.split else str(self.whole_path)


def receipts(files: list[InputFile]) -> list[Path]:
    jobs = (file.fetch or file.split for first in files for file in [first, *first.beside])
    return [job.output for job in jobs if job]


class Clean(Job):
    RULE = "clean"
    AREA = "results/work/cleaned"
    OUTPUTS = ("rows.jsonl", "dropped.jsonl", "files.jsonl")

    files: list[InputFile]
    language: str
    kind: Kind = "spans"
    columns: Columns = Columns()
    text_only: bool = False
    separator: str | list[str] | None = None
    crawl: bool = False
    boilerplate: list[str] = []
    composed: bool = False  # its text is put in NFC
    segmented: bool = False
    others: Annotated[list[InputFile], UNKEYED] = []  # the task's, whose bad rows are told along

    def needs(self) -> list[Path]:
        return receipts(self.files)


class Label(Job):
    RULE = "label"
    VERSION = 2
    AREA = "results/work/labelled"
    OUTPUTS = ("examples.jsonl", "dropped.jsonl")

    rows: Path
    language: str
    names: list[str] | InputFile | None = None
    labels: dict[str, str] | None = None
    training_rows: Path | None = None  # whose spelling of a label holds
    keep_empty: bool = False
    merge: bool = False
    segmented: bool = False

    def needs(self) -> list[Path]:
        names = receipts([self.names]) if isinstance(self.names, InputFile) else []
        return [self.rows, *filter(None, [self.training_rows]), *names]


class Split(Job):
    """Cuts examples into the splits of `sizes`; None takes the rest. The others stay empty."""

    RULE = "split"
    AREA = "results/work/splits"
    OUTPUTS = tuple(f"{split}.jsonl" for split in SPLITS)

    task: Annotated[str, UNKEYED]
    examples: Path
    sizes: dict[SplitName, Size | None]
    repairs: bool = False  # twins are kept on one side, and each class is put into each split

    def needs(self) -> list[Path]:
        return [self.examples]


class Audit(NamedJob):
    """For spans it also writes SPLIT.bio."""

    RULE = "audit"
    AREA = "results/data"
    OUTPUTS = ("audit.json", "dropped.jsonl", *(f"{split}.jsonl" for split in SPLITS))
    VERSION = 3

    kind: Kind
    language: str
    files: list[Path]
    rows: list[Path]
    dropped: list[Path]
    splits: dict[SplitName, Path]
    row_per_target: bool = False  # rows with one text and different targets do not disagree

    def needs(self) -> list[Path]:
        return [*self.files, *self.rows, *self.dropped, *self.splits.values()]
