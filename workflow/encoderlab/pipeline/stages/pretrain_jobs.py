"""The jobs that learn from unlabelled text."""

import os
from pathlib import Path
from typing import Annotated

from encoderlab.config.schema import Pretraining, Vectors
from encoderlab.files import Record
from encoderlab.pipeline.job import UNKEYED, Job, NamedJob, ReadsCheckpoint, slug
from encoderlab.pipeline.stages.data_jobs import InputFile, receipts
from encoderlab.pipeline.stages.model_jobs import Checkpoint

CPU_TOKENS_PER_PASS = 2048  # a larger batch accumulates its gradients


class CorpusFile(Record):
    file: InputFile
    format: str
    column: str


class FetchCorpus(Job):
    """The text of a Hub data set. Its shards are side files."""

    RULE = "fetch_corpus"
    AREA = "results/work/corpora"
    OUTPUTS = ("corpus.json",)

    dataset: str
    subset: str | None = None
    column: str
    max_bytes: int | None = None


class CorpusText(Record):
    files: list[CorpusFile] = []
    dataset: str | None = None
    subset: str | None = None
    column: str
    max_bytes: int | None = None

    def download(self) -> FetchCorpus | None:
        if not self.dataset:
            return None
        return FetchCorpus(name=slug(self.dataset), **self.model_dump(exclude={"files"}))


class TrainingText(Record):
    task: Path | None = None  # a training split
    corpora: list[CorpusText] = []

    def files(self) -> list[InputFile]:
        return [part.file for corpus in self.corpora for part in corpus.files]

    def downloads(self) -> list[FetchCorpus]:
        return [job for corpus in self.corpora if (job := corpus.download())]

    def needs(self) -> list[Path]:
        fetched = [job.output for job in self.downloads()]
        return [*([self.task] if self.task else []), *receipts(self.files()), *fetched]


class TrainVectors(Job):
    RULE = "word2vec"
    AREA = "results/work/vectors"
    OUTPUTS = ("vectors.bin",)

    language: str
    settings: Vectors
    task_text: Path | None = None
    corpora: list[CorpusText] = []

    @property
    def text(self) -> TrainingText:
        return TrainingText(task=self.task_text, corpora=self.corpora)

    def needs(self) -> list[Path]:
        return self.text.needs()


class TrainTokenizer(ReadsCheckpoint):
    RULE = "tokenizer"
    AREA = "results/work/tokenizers"
    OUTPUTS = ("report.json", "tokenizer.json", "tokenizer_config.json")

    base: Checkpoint | None = None
    special: list[str] = []
    entries: int = 0
    text: TrainingText = TrainingText()

    def needs(self) -> list[Path]:
        return [*self.text.needs(), *(self.base.needs() if self.base else [])]


class Pack(ReadsCheckpoint):
    """The tokens are a side file."""

    RULE = "pack"
    AREA = "results/work/packed"
    OUTPUTS = ("tokens.json",)

    tokenizer: Checkpoint
    text: TrainingText

    def needs(self) -> list[Path]:
        return [*self.text.needs(), *self.tokenizer.needs()]


class Pretrain(ReadsCheckpoint):
    RULE = "pretrain"
    AREA = "results/work/pretrained"
    OUTPUTS = (
        "report.json",
        "curve.csv",
        "config.json",
        "model.safetensors",
        *TrainTokenizer.OUTPUTS[1:],
    )
    VERSION = 2

    tokens: Pack
    base: Checkpoint | None = None
    settings: Pretraining
    processes: Annotated[int, UNKEYED] = 1  # on each node
    nodes: Annotated[int, UNKEYED] = 1

    def nodes_here(self) -> int:
        return self.nodes if "SLURM_JOB_ID" in os.environ else 1

    def needs_torchrun(self) -> bool:
        return self.processes * self.nodes_here() > 1 and "LOCAL_RANK" not in os.environ

    def needs(self) -> list[Path]:
        packed = [self.tokens.output] if self.settings.epochs else []
        return [*packed, *self.tokens.tokenizer.needs(), *(self.base.needs() if self.base else [])]


class Publish(NamedJob):
    """Puts what was pretrained under its plain name, for use without this pipeline."""

    source: Path  # the folder of the job that made it

    def needs(self) -> list[Path]:
        return [self.source / name for name in self.OUTPUTS]


class PublishVectors(Publish):
    RULE = "publish_vectors"
    AREA = "results/vectors"
    OUTPUTS = TrainVectors.OUTPUTS


class PublishTokenizer(Publish):
    RULE = "publish_tokenizer"
    AREA = "results/tokenizers"
    OUTPUTS = TrainTokenizer.OUTPUTS


class PublishEncoder(Publish):
    RULE = "publish_encoder"
    AREA = "results/encoders"
    OUTPUTS = Pretrain.OUTPUTS
