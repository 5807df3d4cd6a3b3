"""The jobs that check a task's data, count each model's tokens in it, and show both."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from encoderlab import files, kinds
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.schema import FOLDS, SPLITS, SplitName
from encoderlab.data.findings import Finding, TokenStatistics, is_notable
from encoderlab.data.rows import Dropped, Ledger, Splits
from encoderlab.data.split_names import split_in
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job, NamedJob
from encoderlab.pipeline.stages.downloading import FetchEncoder, checkpoint_inputs, pinned
from encoderlab.progress import say
from encoderlab.report.spec import ModelInput
from encoderlab.text.examples import Example
from encoderlab.text.wording import agreeing


class Audit(NamedJob):
    """Put a task's splits under results/data, and account for every row."""

    RULE = "audit"
    AREA = "results/data"
    OUTPUTS = ("audit.json", "dropped.jsonl", *(f"{split}.jsonl" for split in SPLITS))
    VERSION = 3

    kind: str
    language: str
    files: list[Path]
    rows: list[Path]
    dropped: list[Path]  # by cleaning and by labelling, for each of `rows`
    splits: dict[SplitName, Path]
    row_per_target: bool = False  # rows with one text and different targets do not disagree
    borrowed: list[SplitName] = []  # by a further test set, from its task
    has_folds: bool = False

    def inputs(self) -> Inputs:
        return {
            "ledgers": [*self.files, *self.rows, *self.dropped],
            "splits": [*self.splits.values()],
        }

    def run(self) -> None:
        from encoderlab.data.audit import audit

        splits, ledgers = _read(self.splits), list(self._ledgers())
        distinct = _distinct(splits, self.splits, self.has_folds)
        report = audit(distinct, ledgers, self.language, self.row_per_target, self.borrowed)
        files.remove(self.folder / FOLDS)
        if self.has_folds and not self.borrowed:
            files.copy(self.splits["train"].with_name(FOLDS), self.folder / FOLDS)
        for name, examples in splits.items():
            for earlier in self.folder.glob(f"{name}.*"):  # the task may have been of another kind
                earlier.unlink()
            files.copy(self.splits[name], self.folder / f"{name}.jsonl")
            if name in self.borrowed:  # It may be in another language.
                continue
            for suffix, lines in kinds.get(self.kind).split_files(examples, self.language).items():
                files.write_lines(self.folder / f"{name}.{suffix}", lines)
        dropped = (row for ledger in ledgers for row in ledger.dropped_rows())
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        report.write(self.output)
        for line in report.findings:
            say(f"{self.name}: {line}")

    def _ledgers(self) -> Iterator[Ledger]:
        for at, (read, rows) in enumerate(zip(self.files, self.rows, strict=True)):
            dropped = self.dropped[2 * at : 2 * at + 2]
            examples = dropped[1].with_name("examples.jsonl")
            yield Ledger(splits=[], files=read, rows=rows, examples=examples, dropped=dropped)


class Check(Job):
    """Refuse unusable gold, and note what weakens a task's numbers. Training waits for it."""

    RULE = "check"
    AREA = "results/work/checks"
    OUTPUTS = ("findings.jsonl",)

    kind: str
    language: str
    splits: dict[SplitName, Path]
    parts: list[Ledger]
    row_per_target: bool = False  # as in Audit
    notes: list[str] = []  # findings that planning has made
    dataset_splits: Path | None = None  # lists those of a Hub data set whose dev is not named
    is_placed: bool = False  # its rows name their splits or groups
    has_folds: bool = False
    metric: str | None = None  # that leads, if it is not the kind's default
    tuned_on: dict[str, Path] = {}  # the train split of each model's first task, by its title

    def inputs(self) -> Inputs:
        ledgers = [path for part in self.parts for path in [part.files, part.rows, *part.dropped]]
        return {"splits": [*self.splits.values(), *self.tuned_on.values()], "ledgers": ledgers}

    def run(self) -> None:
        from encoderlab.data import checks, folds

        splits = _distinct(_read(self.splits), self.splits, self.has_folds)
        if problems := list(checks.problems(splits, self.parts, kinds.get(self.kind).noun)):
            raise InputError("\n".join(f"tasks.{self.name}: {problem}" for problem in problems))
        try:  # before any training, see that the data has this metric
            for examples in splits.values() if self.metric else []:
                kinds.get(self.kind, self.metric).score(examples, examples)
        except InputError as error:
            raise InputError(f"tasks.{self.name}: {error}") from None
        found = checks.cautions(self.name, splits, self.parts, self.language, self.row_per_target)
        if self.has_folds and len(splits) == 1:
            each = folds.splits_of(splits["train"], self.splits["train"].with_name(FOLDS))
            found = chain(checks.fold_cautions(self.name, each), found)
        notes = [*self.notes, *checks.reading_notes(self.parts)]
        if self.is_placed:
            notes += checks.placement_notes(splits, self.parts)
        if self.dataset_splits and self.dataset_splits.is_file():
            names = self.dataset_splits.read_text(encoding="utf-8").split()
            unused = "The data set's own dev split is not used, since 'dev' does not name it"
            notes += [f"{unused}: {name}" for name in names if split_in(name) == "dev"]
        noted = (note.partition(": ") for note in dict.fromkeys(notes))
        first = [Finding(task=self.name, text=text, quoted=quoted) for text, _, quoted in noted]
        Finding.write_all(self.output, [*first, *found, *self._seen_first(splits)])

    def _seen_first(self, splits: dict[SplitName, list[Example]]) -> Iterator[Finding]:
        """Yield a finding for each first task whose train has texts of the last split."""
        from encoderlab.data import near_duplicates

        name = list(splits)[-1]
        texts = [example.whole_text for example in splits[name]]
        for title, path in self.tuned_on.items():
            train = [example.whole_text for example in Example.read_all(path)]
            for shared in near_duplicates.between_splits({"train": train, name: texts}):
                seen = {*shared.equal, *(duplicate.text for duplicate in shared.near)}
                if is_notable(count := sum(text in seen for text in texts), len(texts)):
                    share = (
                        f"{count:,} of {len(texts):,} {name if len(splits) > 1 else 'tested'} texts"
                    )
                    where = "a duplicate or near duplicate in a task that a model is tuned on first"
                    text = f"{share} {agreeing(count, 'has', 'have')} {where}"
                    yield Finding(task=self.name, text=text, quoted=title)

    def empty_split_message(self) -> str | None:
        """Explain a failed split, if every row of a dev or test file was dropped."""
        from encoderlab.data import checks

        problem = checks.without_examples(self.parts, kinds.get(self.kind).noun)
        return problem and f"tasks.{self.name}: {problem}"


class MeasureTokens(Job):
    """Run a model's tokenizer over the splits that a table reads."""

    RULE = "measure"
    AREA = "results/work/readings"
    OUTPUTS = ("reading.json",)

    reader: ModelInput
    splits: dict[SplitName, Path]

    @classmethod
    def of(cls, task: str, reader: ModelInput, splits: dict[SplitName, Path]) -> "MeasureTokens":
        """Return one token-counting job for models that differ only in title or length."""
        reading = reader.reading.model_copy(update={"overflow": "windows"})
        plain = reader.model_copy(update={"title": "", "seq_lens": [], "reading": reading})
        return cls(name=f"{task}/tokens", reader=plain, splits=splits)

    def inputs(self) -> Inputs:
        encoder = (
            [self.reader.vectors]
            if self.reader.vectors
            else checkpoint_inputs(self.reader.checkpoint)
        )
        return {"splits": [*self.splits.values()], "encoder": encoder}

    def run(self) -> None:
        _measure(self.reader, self.splits).write(self.output)


class AuditPage(NamedJob):
    RULE = "audit_page"
    AREA = Audit.AREA
    OUTPUTS = ("audit.html",)

    kind: str
    audit: str  # its key
    readers: list[ModelInput]

    @property
    def stamp(self) -> Path:
        return Path("results/work/stamps/pages", self.name + ".key")

    def inputs(self) -> Inputs:
        return {
            "audit": [self.folder / name for name in Audit.OUTPUTS],
            "statistics": [reader.measurement for reader in self.readers if reader.measurement],
        }

    def run(self) -> None:
        from encoderlab.report.audit_page import write_page

        splits = {split: self.folder / f"{split}.jsonl" for split in SPLITS}
        by_tokenizer: dict[str, TokenStatistics] = {}  # models often share one
        found = []
        for reader in self.readers:
            if (key := reader.model_dump_json(exclude={"title"})) not in by_tokenizer:
                saved = None if reader.obstacle else reader.measurement
                by_tokenizer[key] = (
                    TokenStatistics.read(saved) if saved else _measure(reader, splits)
                )
            found.append((reader, by_tokenizer[key]))
        write_page(self.name, self.kind, self.folder, found)


def _read(splits: dict[SplitName, Path]) -> dict[SplitName, list[Example]]:
    return {name: Example.read_all(path) for name, path in splits.items()}


def _distinct(splits: Splits, paths: dict[SplitName, Path], has_folds: bool) -> Splits:
    """Return the splits that have rows of their own. With folds, train has all of its task's."""
    is_own = {
        name: name == "train" or path.parent != paths["train"].parent
        for name, path in paths.items()
    }
    return {name: rows for name, rows in splits.items() if is_own[name] or not has_folds}


def _measure(reader: ModelInput, splits: dict[SplitName, Path]) -> TokenStatistics:
    from encoderlab.report.token_statistics import measure

    return measure(reader, splits, _tokenizer_folder)


def _tokenizer_folder(checkpoint: Checkpoint) -> Path:
    """Return a folder with the checkpoint's tokenizer, without downloading any weights."""
    if all(job.is_finished() for job in FetchEncoder.of(checkpoint)):
        return hub_models.folder_of(pinned(checkpoint))
    return hub_models.snapshot(checkpoint, hub_models.SETTINGS)
