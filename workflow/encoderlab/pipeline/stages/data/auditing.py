"""The jobs that publish a task's data, count each model's tokens in it, and show both."""

from pathlib import Path

from encoderlab import files, kinds
from encoderlab.config.schema import FOLDS, SPLITS, SplitName
from encoderlab.data.quality.findings import TokenStatistics
from encoderlab.data.rows import Dropped, Ledger
from encoderlab.downloads import hub_models, hub_snapshots
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.pipeline.job import Inputs, Job, NamedJob
from encoderlab.pipeline.stages.data.checking import distinct_splits
from encoderlab.pipeline.stages.downloading import FetchEncoder, checkpoint_inputs, pinned
from encoderlab.progress import say
from encoderlab.report.spec import ModelInput
from encoderlab.retrieval.audit import PUBLISHED, DocumentAudit
from encoderlab.text.examples import Example


class _InDataFolder(NamedJob):
    """What lies under results/data is written again after an upgrade."""

    def is_current(self) -> bool:
        return super().is_current() and self.is_by_this_code()


class Audit(_InDataFolder):
    """Put a task's splits under results/data, and account for every row."""

    RULE = "audit"
    AREA = "results/data"
    OUTPUTS = ("audit.json", "dropped.jsonl", *(f"{split}.jsonl" for split in SPLITS))
    VERSION = 3

    kind: str
    language: str
    parts: list[Ledger]
    splits: dict[SplitName, Path]
    row_per_target: bool = False  # rows with one text and different targets do not disagree
    borrowed: list[SplitName] = []  # by a further test set, from its task
    has_folds: bool = False
    documents: Path | None = None  # that the task searches

    def inputs(self) -> Inputs:
        ledgers = [path for own in self.parts for path in [own.files, own.rows, *own.dropped]]
        splits = [*self.splits.values(), *filter(None, [self.documents])]
        return {"ledgers": ledgers, "splits": splits}

    def run(self) -> None:
        from encoderlab.data.quality.audit import audit

        splits = {name: Example.read_all(path) for name, path in self.splits.items()}
        distinct = {name: splits[name] for name in distinct_splits(self.splits, self.has_folds)}
        report = audit(distinct, self.parts, self.language, self.row_per_target, self.borrowed)
        for name in (FOLDS, *PUBLISHED):
            files.remove(self.folder / name)
        if self.documents:
            judged = DocumentAudit.of(self.documents, distinct, self.parts, self.language)
            judged.publish(self.documents, self.folder)
            report = report.model_copy(update={"findings": [*report.findings, *judged.sentences()]})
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
        dropped = (row for ledger in self.parts for row in ledger.dropped_rows())
        Dropped.write_all(self.folder / "dropped.jsonl", dropped)
        report.write(self.output)
        for line in report.findings:
            say(f"{self.name}: {line}")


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
        vectors = self.reader.vectors
        encoder = [vectors] if vectors else checkpoint_inputs(self.reader.checkpoint)
        return {"splits": [*self.splits.values()], "encoder": encoder}

    def run(self) -> None:
        _measure(self.reader, self.splits).write(self.output)


class AuditPage(_InDataFolder):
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


def _measure(reader: ModelInput, splits: dict[SplitName, Path]) -> TokenStatistics:
    from encoderlab.report.token_statistics import measure

    return measure(reader, splits, _tokenizer_folder)


def _tokenizer_folder(checkpoint: EncoderFiles) -> Path:
    """Return a folder with the checkpoint's tokenizer, without downloading any weights."""
    if all(job.is_finished() for job in FetchEncoder.of(checkpoint)):
        return hub_models.folder_of(pinned(checkpoint))
    return hub_models.snapshot(checkpoint, hub_snapshots.SETTINGS)
