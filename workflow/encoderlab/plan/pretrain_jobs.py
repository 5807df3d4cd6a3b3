"""The jobs that learn from unlabelled text."""

from pathlib import Path
from typing import Annotated

from encoderlab.catalogue.entries import Pretraining, Vectors
from encoderlab.files import Record
from encoderlab.plan.data_jobs import InputFile, receipts
from encoderlab.plan.keys import UNKEYED, Job, View
from encoderlab.plan.model_jobs import Checkpoint


class CorpusFile(Record):
    file: InputFile
    format: str
    column: str


class CorpusText(Record):
    files: list[CorpusFile] = []
    dataset: str | None = None
    subset: str | None = None
    column: str
    max_bytes: int | None = None


class Text(Record):
    task: Path | None = None  # a training split
    corpora: list[CorpusText] = []

    def needs(self) -> list[Path]:
        files = [part.file for corpus in self.corpora for part in corpus.files]
        return [*([self.task] if self.task else []), *receipts(files)]


class TrainVectors(Job):
    AREA = "results/work/vectors"
    OUTPUTS = ("vectors.bin",)

    language: str
    settings: Vectors
    task_text: Path | None = None
    corpora: list[CorpusText] = []

    @property
    def text(self) -> Text:
        return Text(task=self.task_text, corpora=self.corpora)

    def needs(self) -> list[Path]:
        return self.text.needs()


class TrainTokenizer(Job):
    AREA = "results/work/tokenizers"
    OUTPUTS = ("report.json", "tokenizer.json", "tokenizer_config.json")

    base: Checkpoint | None = None
    special: list[str] = []
    entries: int = 0
    text: Text = Text()

    def needs(self) -> list[Path]:
        return [*self.text.needs(), *(self.base.needs() if self.base else [])]


class Pack(Job):
    """The tokens are a side file."""

    AREA = "results/work/packed"
    OUTPUTS = ("tokens.json",)

    tokenizer: Checkpoint
    text: Text

    def needs(self) -> list[Path]:
        return [*self.text.needs(), *self.tokenizer.needs()]


class Pretrain(Job):
    AREA = "results/work/pretrained"
    OUTPUTS = (
        "report.json",
        "curve.csv",
        "config.json",
        "model.safetensors",
        *TrainTokenizer.OUTPUTS[1:],
    )

    tokens: Pack
    base: Checkpoint | None = None
    settings: Pretraining
    processes: Annotated[int, UNKEYED] = 1

    def needs(self) -> list[Path]:
        packed = [self.tokens.output] if self.settings.epochs else []
        return [*packed, *self.tokens.tokenizer.needs(), *(self.base.needs() if self.base else [])]


class Publish(View):
    """Puts what was pretrained under its plain name, for use without this pipeline."""

    source: Path  # the folder of the job that made it

    def needs(self) -> list[Path]:
        return [self.source / name for name in self.OUTPUTS]


class PublishVectors(Publish):
    AREA = "results/vectors"
    OUTPUTS = TrainVectors.OUTPUTS


class PublishTokenizer(Publish):
    AREA = "results/tokenizers"
    OUTPUTS = TrainTokenizer.OUTPUTS


class PublishEncoder(Publish):
    AREA = "results/encoders"
    OUTPUTS = Pretrain.OUTPUTS
