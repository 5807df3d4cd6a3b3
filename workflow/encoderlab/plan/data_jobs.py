"""The jobs that bring in data and prepare it."""

from pathlib import Path
from typing import Annotated

from encoderlab.catalogue.entries import (
    SPLITS,
    Columns,
    Kind,
    Size,
    Source,
    SplitName,
)
from encoderlab.files import Record
from encoderlab.plan.keys import UNKEYED, Job, View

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


class InputFile(Record):
    """A user's file with its checksum at planning, or a download."""

    name: str
    path: Annotated[Path, UNKEYED]
    sha256: str | None = None
    fetch: Fetch | None = None
    fields: dict[str, str] = {}  # columns that the path supplies
    member: str | None = None  # inside a zip file
    column: str | None = None  # for a file that holds one column,
    beside: list["InputFile"] = []  # and those that hold the others

    @property
    def whole_path(self) -> Path:
        return self.path / (self.member or "")


def receipts(files: list[InputFile]) -> list[Path]:
    return [file.fetch.output for first in files for file in [first, *first.beside] if file.fetch]


class Clean(Job):
    RULE = "clean"
    AREA = "results/work/cleaned"
    OUTPUTS = ("rows.jsonl", "dropped.jsonl", "files.jsonl")

    files: list[InputFile]
    language: str
    kind: Kind = "spans"
    columns: Columns = Columns()
    text_only: bool = False
    separator: str | None = None
    crawl: bool = False
    boilerplate: list[str] = []

    def needs(self) -> list[Path]:
        return receipts(self.files)


class Label(Job):
    RULE = "label"
    AREA = "results/work/labelled"
    OUTPUTS = ("examples.jsonl", "dropped.jsonl")

    rows: Path
    language: str
    names: list[str] | InputFile | None = None
    labels: dict[str, str] | None = None
    training_rows: Path | None = None  # whose spelling of a label holds
    keep_empty: bool = False
    merge: bool = False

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

    def needs(self) -> list[Path]:
        return [self.examples]


class Audit(View):
    """For spans it also writes SPLIT.bio."""

    RULE = "audit"
    AREA = "results/data"
    OUTPUTS = ("audit.json", "dropped.jsonl", *(f"{split}.jsonl" for split in SPLITS))

    kind: Kind
    language: str
    files: list[Path]
    dropped: list[Path]
    splits: dict[SplitName, Path]

    def needs(self) -> list[Path]:
        return [*self.files, *self.dropped, *self.splits.values()]
