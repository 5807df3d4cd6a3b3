"""The jobs that prepare a task: clean its rows, label them, and split the examples."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from encoderlab import files, kinds
from encoderlab.config.schema import SPLITS, Size, SplitName
from encoderlab.data import cleaning, labelling, reading
from encoderlab.data.rows import Dropped, FileRead, Row
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED
from encoderlab.io import formats, line_formats
from encoderlab.io.cells import Cells, Parsed
from encoderlab.io.decoding import DataFile, read_lines
from encoderlab.io.roles import Roles
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.text.examples import Example


class Clean(Job, cleaning.CleaningSettings):
    RULE = "clean"
    AREA = "results/work/cleaned"
    OUTPUTS = ("rows.jsonl", "dropped.jsonl", "files.jsonl")

    files: list[InputFile]
    language: str
    kind: str = "spans"
    columns: dict[str, str] = {}
    text_only: bool = False
    separator: str | list[str] | None = None
    others: Annotated[list[InputFile], UNKEYED] = []  # the task's, whose bad rows are told along

    def inputs(self) -> Inputs:
        return {"downloads": receipts(self.files)}

    def run(self) -> None:
        problems: list[str] = []
        by_file = [list(self._rows(file, problems)) for file in self.files]
        if problems:
            for file in self.others:
                if file.path.is_file() and file not in self.files:
                    list(self._rows(file, problems))
            raise reading.refusal(problems, self.log.with_suffix(".bad-rows.txt"))
        kept, dropped = cleaning.clean((row for rows in by_file for row in rows), self)
        read = (
            FileRead(name=file.name, sha256=files.sha256(file.path), rows=len(rows))
            for file, rows in zip(self.files, by_file, strict=True)
        )
        FileRead.write_all(self.folder / "files.jsonl", read)
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        Row.write_all(self.output, kept)

    def _rows(self, file: InputFile, problems: list[str]) -> Iterator[Row]:
        kind = kinds.get(self.kind)
        roles = Roles([("text",)] if self.text_only else kind.shapes, self.columns, file.fields)

        def read(row: Cells) -> dict[str, Any]:
            values = roles.values(row.cells)
            if self.crawl and values.keys() & {"spans", "tokens"}:
                raise ValueError(
                    "cleaning would move this row's spans. Remove 'clean' from the task"
                )
            return kind.read(values, self.language, self.separator)

        shown = file.name if file.split else str(file.whole_path)
        return reading.read_rows(self._parsed(file, roles), read, file.name, shown, problems)

    def _parsed(self, file: InputFile, roles: Roles) -> Parsed:
        sources = {
            str(f.column): DataFile(f.verified(), self.language, f.member)
            for f in [file, *file.beside]
        }
        if file.beside:
            yield from line_formats.parallel({name: read_lines(f) for name, f in sources.items()})
        else:
            yield from formats.parse(sources[str(file.column)], roles)


class Label(Job, labelling.LabellingSettings):
    RULE = "label"
    AREA = "results/work/labelled"
    OUTPUTS = ("examples.jsonl", "dropped.jsonl")
    VERSION = 2

    kind: Annotated[str, UNKEYED]  # the hash of its rows holds it
    rows: Path
    names: list[str] | InputFile | None = None
    training_rows: Path | None = None  # whose spelling of a label holds

    def inputs(self) -> Inputs:
        return {
            "rows": [self.rows],
            "training_rows": [self.training_rows] if self.training_rows else [],
            "downloads": receipts([self.names]) if isinstance(self.names, InputFile) else [],
        }

    def run(self) -> None:
        if isinstance(names := self.names, InputFile):
            file = DataFile(names.verified(), self.language, names.member)
            if not (names := [line for line in read_lines(file) if line.strip()]):
                raise InputError(f"{file} is empty. Write one name a line.")
        labeller = kinds.get(self.kind).labeller(self, names or [])
        training_rows = Row.read_all(self.training_rows) if self.training_rows else []
        examples, dropped = labelling.label(Row.read_all(self.rows), labeller, self, training_rows)
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        Example.write_all(self.output, examples)


class Split(Job):
    """Divide examples among the splits of `sizes`. The other splits' files stay empty."""

    RULE = "split"
    AREA = "results/work/splits"
    OUTPUTS = tuple(f"{split}.jsonl" for split in SPLITS)

    task: Annotated[str, UNKEYED]
    examples: Path
    sizes: dict[SplitName, Size | None]
    repairs: bool = False  # near duplicates stay on one side, and each split gets each class

    def inputs(self) -> Inputs:
        return {"examples": [self.examples]}

    def run(self) -> None:
        from encoderlab.data import splitting

        examples = Example.read_all(self.examples)
        try:
            splits = splitting.split(examples, self.sizes)
            splits = splitting.repair_splits(splits) if self.repairs else splits
        except ValueError as problem:
            ledger = self.examples.with_name("dropped.jsonl")
            reasons = Counter(row.reason for row in Dropped.read_all(ledger))
            lost = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
            hint = f" Labelling dropped {lost}; those rows are in {ledger}." if lost else ""
            raise InputError(f"tasks.{self.task}: {problem}.{hint}") from None
        for name in SPLITS:
            Example.write_all(self.folder / f"{name}.jsonl", splits.get(name, []))
