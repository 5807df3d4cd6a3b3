"""The jobs that prepare a task: clean its rows, label and review them, and split the examples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from encoderlab import files, kinds
from encoderlab.config.schema import FOLDS, SPLITS, Allowance, Size, SplitName
from encoderlab.data import cleaning, gate, labelling, reading
from encoderlab.data.reading import ReadingSettings
from encoderlab.data.rows import Dropped, FileRead, PlacedExample, Placement, Row, Splits
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED
from encoderlab.io.data_file import DataFile
from encoderlab.pipeline.job import Correctable, Inputs, Job
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.review.settings import SheetSettings
from encoderlab.runs.results import RUNS, SPLITS_AREA
from encoderlab.text.examples import Example


class Preparing(Job):
    """Such a job is cheap, so after an upgrade it is rehearsed and its files are compared."""

    scratch: Annotated[Path | None, UNKEYED] = None  # the folder that a rehearsal writes into
    has_changed: Annotated[bool, UNKEYED] = False  # The rehearsal has written other files.
    allow: Annotated[list[Allowance], UNKEYED] = []

    @property
    def folder(self) -> Path:
        return (self.scratch or Path()) / super().folder

    def sources(self) -> list[Path]:
        """Return the user's files and the downloads that it reads."""
        return []

    def written(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    def is_stale(self) -> bool:
        is_outdated = self.has_changed and not self.is_by_this_code()
        allowed = files.text_of(self._allowed).split()
        return self.is_finished() and (is_outdated or not {*allowed} <= {*self.allow})

    @property
    def _allowed(self) -> Path:
        """Return the side file with the `allow` of its last run. A stricter one runs it again."""
        return self.folder / ".allowed"


class Clean(Preparing, Correctable, ReadingSettings):
    RULE = "clean"
    AREA = "results/work/cleaned"
    OUTPUTS = ("rows.jsonl", "dropped.jsonl", "files.jsonl")

    files: list[InputFile]
    others: Annotated[list[InputFile], UNKEYED] = []  # the task's, whose bad rows are told along
    group_if_present: str | None = None  # the task's column, which a further test set may lack
    queries: list[InputFile] = []  # of a task whose rows judge documents

    def inputs(self) -> Inputs:
        return {"downloads": receipts([*self.files, *self.queries])}

    def sources(self) -> list[Path]:
        return [
            file.path for first in [*self.files, *self.queries] for file in [first, *first.beside]
        ]

    def run(self) -> None:
        rows, read, problems = self.read_files(self.files)
        if problems:
            others = [x for x in self.others if x.path.exists() and x not in self.files]
            problems += self.read_files(others)[2]
            raise reading.refusal(problems, self.log.with_suffix(".bad-rows.txt"))
        keys = self.language, self.encoding
        queries = [DataFile.beside(one.verified(), one.member, *keys) for one in self.queries]
        rows = kinds.get(self.kind).gathered(rows, queries)
        kept, dropped = cleaning.clean(rows, self)
        files.write_lines(self._allowed, self.allow)
        FileRead.write_all(self.folder / "files.jsonl", read)
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        Row.write_all(self.output, kept)

    def read_files(self, inputs: list[InputFile]) -> tuple[list[Row], list[FileRead], list[str]]:
        """Return the good rows, a record of each file, and a message for each bad row."""
        from encoderlab.kinds.labelled_files import read_file

        rows, read, problems = [], [], []
        for one in inputs:
            columns = {
                str(column.column): DataFile(column.verified(), column.member, **self.file_settings)
                for column in [one, *one.beside]
            }
            file = columns[str(one.column)]
            file = replace(file, parallel=columns) if one.beside else file
            shown = one.name if one.split else str(one.whole_path)
            for settings in self._ways_to_read():
                own, bad = read_file(file, settings, one.fields, one.name, shown)
                if not bad:
                    break
            checksum, notes = files.sha256_of_input(one.path), list(dict.fromkeys(file.notes))
            read.append(
                FileRead(
                    name=one.name,
                    sha256=checksum,
                    rows=len(own),
                    notes=notes,
                    guesses=file.guesses,
                    conflicting_rows=file.conflicting_rows,
                )
            )
            rows += own
            problems += bad
        return rows, read, problems

    def _ways_to_read(self) -> Iterator[ReadingSettings]:
        if self.group_if_present:
            yield self.changed(columns=self.columns | {"group": self.group_if_present})
        yield self


class Label(Preparing, Correctable, labelling.LabellingSettings):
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

    def sources(self) -> list[Path]:
        return [self.names.path] if isinstance(self.names, InputFile) else []

    def run(self) -> None:
        if isinstance(names := self.names, InputFile):
            file = DataFile(names.verified(), names.member, self.language)
            if not (names := [line for line in file.lines() if line.strip()]):
                raise InputError(f"{file} is empty. Write one name a line.")
        labeller = kinds.get(self.kind).labeller(self, names or [])
        training_rows = Row.read_all(self.training_rows) if self.training_rows else []
        examples, dropped = labelling.label(Row.read_all(self.rows), labeller, self, training_rows)
        gate.check(Row.read_all(self.rows), examples, self.keep_empty, self.allow)
        files.write_lines(self._allowed, self.allow)
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        PlacedExample.write_all(self.output, examples)


class Review(Preparing):
    """Give some examples the answers of the task's sheets, and add those that only sheets have."""

    RULE = "review"
    AREA = "results/work/reviewed"
    OUTPUTS = ("examples.jsonl", "dropped.jsonl", "files.jsonl")

    sheets: list[InputFile]  # from the oldest to the newest
    settings: SheetSettings
    examples: Path
    ledger: Path  # the record of the task's own files
    others: list[Path] = []  # the examples of the task's other parts, whose rows are not added
    adds: bool  # It is the part that holds train.
    scores_random: bool  # New rows that were drawn at random are scored, as folds allow.

    def inputs(self) -> Inputs:
        return {"examples": [self.examples, *self.others], "files": [self.ledger]}

    def sources(self) -> list[Path]:
        return [*(sheet.path for sheet in self.sheets), *self.others]

    def run(self) -> None:
        from encoderlab.review.corrections import Corrected
        from encoderlab.review.sheets import read_sheet

        unanswered = Dropped.read_all(self.examples.with_name("dropped.jsonl"))
        others = [one for path in self.others for one in PlacedExample.read_all(path)]
        examples = PlacedExample.read_all(self.examples)
        corrected = Corrected(self.settings, examples, unanswered, others if self.adds else None)
        sheets = [read_sheet(own.verified(), own.member, self.settings) for own in self.sheets]
        applied = zip(self.sheets, corrected.apply(sheets, self.scores_random), strict=True)
        read = FileRead.read_all(self.ledger) + [
            FileRead(name=own.name, sha256=str(own.sha256), rows=rows, notes=notes)
            for own, (rows, notes) in applied
        ]
        FileRead.write_all(self.folder / "files.jsonl", read)
        Dropped.write_all(self.folder / "dropped.jsonl", corrected.dropped)
        PlacedExample.write_all(self.output, corrected.examples)


class Split(Preparing):
    """Divide examples among the splits of `sizes`. The other splits' files stay empty."""

    RULE = "split"
    AREA = SPLITS_AREA
    OUTPUTS = tuple(f"{split}.jsonl" for split in SPLITS)

    task: Annotated[str, UNKEYED]
    examples: Path
    sizes: dict[SplitName, Size | None]
    repairs: bool = False  # dependent rows stay on one side, and each split gets each class
    # This repairs too, but keeps the hash of a stored split that was made without `repairs`.
    may_repair: Annotated[bool, UNKEYED] = False
    by_column: bool = False  # the rows name their splits, and only the size of dev counts
    # With folds, train is all examples, test all but the picked, and dev those that any chooses on.
    folds: int | None = None
    is_scored: bool = True  # Otherwise there are too few answers yet, and all are in train.
    edition: str = ""  # set if other code has made other splits from the same settings

    def inputs(self) -> Inputs:
        return {"examples": [self.examples]}

    @property
    def edition_file(self) -> Path:
        """Return the side file that names the latest edition, and outlasts results/work."""
        return Path(RUNS, self.changed(edition="").key + ".edition")

    def run(self) -> None:
        from encoderlab.data.splits import folds, splitting

        every = PlacedExample.read_all(self.examples)
        examples = [example for example in every if not example.picked]
        try:
            if not self.is_scored:
                splits: Splits = {"train": [*examples]}
            elif self.folds:
                rows = folds.assign(every, self.folds, split_twins=not self.repairs)
                folds.FoldOfRow.write_all(self.folder / FOLDS, rows)
                dev = [x for x, row in zip(every, rows, strict=True) if row.dev and not row.picked]
                splits = {"train": [*every], "dev": [*dev], "test": [*examples]}
            elif self.by_column:
                splits = splitting.split_by_column(examples, self.sizes["dev"] or 0.1)
            else:
                splits = splitting.split(examples, self.sizes)
                if self.repairs or self.may_repair:
                    splits = splitting.repair_splits(splits)
        except ValueError as problem:
            ledger = self.examples.with_name("dropped.jsonl")
            reasons = Counter(row.reason for row in Dropped.read_all(ledger))
            lost = ", ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
            hint = f" Labelling dropped {lost}; those rows are in {ledger}." if lost else ""
            hint += " `encoderlab pick` draws more." if len(examples) < len(every) else ""
            raise InputError(f"tasks.{self.task}: {problem}.{hint}") from None
        if not (self.folds and self.is_scored):
            splits.setdefault("train", []).extend(example for example in every if example.picked)
        for name in SPLITS:
            unplaced = dict.fromkeys(Placement.model_fields)
            placed = (example.model_copy(update=unplaced) for example in splits.get(name, []))
            Example.write_all(self.folder / f"{name}.jsonl", placed)
        if self.edition:
            files.write_lines(self.edition_file, [self.edition])
