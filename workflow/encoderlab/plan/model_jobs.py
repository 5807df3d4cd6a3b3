"""The jobs that encode, train, select and test."""

from pathlib import Path
from typing import Annotated, Literal

from encoderlab.catalogue.entries import Kind, Layers, Overflow, Precision, Schedule
from encoderlab.files import Record
from encoderlab.plan.keys import UNKEYED, Job, slug

MODEL = "model"  # the folder of a saved model, inside a trial or a run's seed
WINDOW_WITHOUT_SEQ_LEN = 1000  # bounds the memory of a model that has no length of its own


class Checkpoint(Record):
    """A transformer on the Hub, in a user's folder or built by this pipeline."""

    hub: str | None = None
    revision: str | None = None
    folder: Annotated[Path | None, UNKEYED] = None
    files: dict[str, str] = {}  # SHA-256 by name; for a Hub model, known once it is fetched

    built: Path | None = None  # the output of the job that builds it
    tokenizer_only: bool = False

    def __str__(self) -> str:
        return self.hub or str(self.built.parent if self.built else self.folder)

    def needs(self) -> list[Path]:
        return [self.built] if self.built else [job.output for job in FetchEncoder.of(self)]


class FetchEncoder(Job):
    AREA = "results/work/encoders"
    OUTPUTS = ("checkpoint.json",)

    checkpoint: Checkpoint

    @classmethod
    def of(cls, checkpoint: Checkpoint | None) -> list["FetchEncoder"]:
        """The download that a checkpoint needs, if any."""
        if checkpoint and checkpoint.hub:
            return [cls(name=slug(checkpoint.hub), checkpoint=checkpoint)]
        return []


class Reading(Record):
    """How a model cuts a text."""

    language: str
    kind: Kind = "spans"
    segmenter: Literal["rdrsegmenter"] | None = None
    seq_len: int | None = None
    overflow: Overflow = "windows"

    @property
    def window(self) -> int:
        return self.seq_len or WINDOW_WITHOUT_SEQ_LEN


class Encode(Job):
    """The features are a side file, made again by whoever misses them."""

    AREA = "results/work/features"
    OUTPUTS = ("features.json",)

    examples: Path
    checkpoint: Checkpoint
    reading: Reading
    precision: Precision = "auto"

    def needs(self) -> list[Path]:
        return [self.examples, *self.checkpoint.needs()]


class Trial(Job):
    """The model, `model/`, is a side file."""

    OUTPUTS = ("trial.json",)

    train: Path
    dev: Path
    reading: Reading
    seed: int

    def needs(self) -> list[Path]:
        return [self.train, self.dev]


class Memorise(Trial):
    AREA = "results/work/baselines"


class Train(Trial):
    AREA = "results/work/trials"

    input: Literal["characters", "vectors", "transformer"]
    vectors: Path | None = None
    checkpoint: Checkpoint | None = None
    features: dict[Literal["train", "dev"], Encode] = {}
    layers: Layers
    schedule: Schedule
    learning_rate: float

    @property
    def tunes_transformer(self) -> bool:
        return self.input == "transformer" and not self.layers.frozen

    def needs(self) -> list[Path]:
        return [
            *super().needs(),
            *([self.vectors] if self.vectors else []),
            *(self.checkpoint.needs() if self.checkpoint else []),
            *(job.output for job in self.features.values()),
        ]


class Select(Job):
    """Its folder is the RUN that a table's CSV names."""

    AREA = "results/runs"
    OUTPUTS = ("selection.json", "provenance.json")

    trials: list[Train | Memorise]
    test: str | None = None  # the key of the test data, which the predictions depend on

    def needs(self) -> list[Path]:
        inputs = [path for trial in self.pruned() for path in trial.needs()]
        return [*(trial.output for trial in self.trials), *inputs]

    def pruned(self) -> list[Train]:
        """Finished trials without their model. If one is chosen, this job trains it again."""
        trials = [trial for trial in self.trials if isinstance(trial, Train)]
        return [t for t in trials if t.is_finished() and not (t.folder / MODEL).is_dir()]


class Evaluate(Job):
    """One seed of a run on the test split. Its VERSION is part of the run's key."""

    AREA = Select.AREA
    OUTPUTS = ("scores.json", "predictions.jsonl")

    kind: Kind
    selection: Path
    examples: Path
    features: Encode | None = None

    @property
    def key(self) -> str:
        return self.name

    def needs(self) -> list[Path]:
        return [self.selection, self.examples, *([self.features.output] if self.features else [])]
