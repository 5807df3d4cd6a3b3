"""The jobs that encode, train, select and test."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

from encoderlab.config.schema import (
    Kind,
    Layers,
    Model,
    Overflow,
    Precision,
    Schedule,
    SegmenterName,
    Table,
    Task,
)
from encoderlab.files import Record, sha256
from encoderlab.pipeline.job import UNKEYED, Job, ReadsCheckpoint, slug
from encoderlab.scoring.outcomes import Outcome, best_rates
from encoderlab.text.preparation import Preparation

MODEL = "model"  # the folder of a saved model, inside a trial or a run's seed
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"  # its files
PREDICTIONS, DEV_PREDICTIONS = "predictions.jsonl", "dev-predictions.jsonl"
MIN_CHARACTER_COUNT = 2  # rarer ones stay unknown, which is how the unknown vector gets trained
LONGEST_TARGET = 32  # in units, with `output: targets`
LEAST_TEXTS = 2  # for TF-IDF to keep a word. One from a single text may be a name or a number.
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

    def under(self, project: Path) -> "Checkpoint":
        """With its paths taken as relative to another working directory."""
        paths = {"folder": self.folder, "built": self.built}
        return self.model_copy(update={k: project / v for k, v in paths.items() if v})


class FetchEncoder(Job):
    RULE = "fetch_encoder"
    AREA = "results/work/encoders"
    OUTPUTS = ("checkpoint.json",)

    checkpoint: Checkpoint

    @classmethod
    def of(cls, checkpoint: Checkpoint | None) -> list["FetchEncoder"]:
        """The download that a checkpoint needs, if any."""
        if checkpoint and checkpoint.hub:
            return [cls(name=slug(checkpoint.hub), checkpoint=checkpoint)]
        return []


class InputSettings(Record):
    """How a model cuts a text."""

    language: str
    kind: Kind = "spans"
    segmenter: SegmenterName | None = None
    seq_len: int | None = None
    overflow: Overflow = "windows"
    segmented: bool = False  # texts come with their words joined
    prompt: str | None = None  # instead of the encoder's own
    whole_text: bool = False  # a classifier reads a long text in windows, not only its start

    @classmethod
    def of(cls, task: Task, model: Model) -> "InputSettings":
        """Without a length yet."""
        own = task.model_dump(include={"language", "kind", "segmented"})
        return cls(segmenter=model.segmenter, prompt=model.prompt, **own)

    def in_table(self, table: Table, overflow: Overflow) -> "InputSettings":
        """With what the table and the recipe say of long texts."""
        whole = self.kind != "spans" and (overflow, table.long_texts) == ("windows", "whole")
        return self.model_copy(update={"overflow": overflow, "whole_text": whole})

    @property
    def truncates(self) -> bool:
        return self.overflow == "truncate" if self.kind == "spans" else not self.whole_text

    @property
    def keeps_words(self) -> bool:
        """Whether a model of words takes them as they come, instead of from its segmenter."""
        return self.segmented and self.segmenter is not None

    @property
    def window(self) -> int:
        return self.seq_len or WINDOW_WITHOUT_SEQ_LEN


class Encode(Job):
    """The features are side files, made again by whoever misses them."""

    RULE = "encode"
    AREA = "results/work/features"
    OUTPUTS = ("features.json",)
    VERSION = 2

    examples: Path
    checkpoint: Checkpoint
    reading: InputSettings
    precision: Precision = "auto"
    as_predicted: bool = False  # in the very batches that `predict` makes of these texts
    per_text: Annotated[bool, UNKEYED] = False  # a sentence encoder's vectors, not its tokens'

    @property
    def shared(self) -> "Encode":
        """The same job without a length. Its folder holds the features of all lengths."""
        uncut = {"seq_len": None, "overflow": "windows", "whole_text": False}
        reading = self.reading.model_copy(update=uncut)
        name = re.sub(r"-len\d+(?=-\w+$)", "", self.name)
        return Encode.model_validate(self.model_dump() | {"name": name, "reading": reading})

    def needs(self) -> list[Path]:
        return [self.examples, *self.checkpoint.needs()]


class Trial(Job):
    """The model, `model/`, is a side file."""

    OUTPUTS = ("trial.json", DEV_PREDICTIONS)
    VERSION = 2

    train: Path
    dev: Path
    reading: InputSettings
    seed: int

    def needs(self) -> list[Path]:
        return [self.train, self.dev]

    def checksums(self) -> dict[str, str]:
        return {"train": sha256(self.train), "dev": sha256(self.dev)}

    def outcome(self) -> Outcome:
        return Outcome(**json.loads(self.output.read_bytes())["outcome"])

    def model_files(self) -> list[Path]:
        return [self.folder / MODEL / name for name in (WEIGHTS, DESCRIPTION)]

    def is_pruned(self) -> bool:
        whole = all(path.is_file() for path in self.model_files())
        return not whole and self.is_finished() and not self.outcome().diverged


class Fit(Trial):
    RULE = "memorise"
    AREA = "results/work/baselines"

    least_texts: int = 1  # that a term of TF-IDF must occur in

    def model_files(self) -> list[Path]:
        """A list of spans to look up has no weights."""
        return super().model_files()[self.reading.kind == "spans" :]


class Train(Trial, ReadsCheckpoint):
    RULE = "train"
    AREA = "results/work/trials"
    VERSION = 4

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

    @property
    def per_text(self) -> bool:
        return self.layers.reads_one_vector(self.reading.kind)

    def needs(self) -> list[Path]:
        return [
            *super().needs(),
            *([self.vectors] if self.vectors else []),
            *(self.checkpoint.needs() if self.checkpoint else []),
            *(job.output for job in self.features.values()),
        ]


class GridJob(Job):
    """A job over the trials of one model, for each learning rate and seed."""

    trials: list[Train | Fit]

    def missing_models(self) -> list[Train | Fit]:
        """The pruned trials that have won, or that still may."""
        if not (pruned := [trial for trial in self.trials if trial.is_pruned()]):
            return []
        undecided = {_rate(trial) for trial in self.trials if not trial.is_finished()}
        best = best_rates(trial.outcome() for trial in self.trials if _rate(trial) not in undecided)
        return [trial for trial in pruned if _rate(trial) in [*undecided, *best[:1]]]


def _rate(trial: Train | Fit) -> float | None:
    return trial.learning_rate if isinstance(trial, Train) else None


class Retrain(GridJob):
    """Trains a winner again that was pruned as a loser, so that selecting stays a trivial job."""

    RULE = "retrain"
    AREA = "results/work/retrained"
    OUTPUTS = ("trials.txt",)

    def needs(self) -> list[Path]:
        inputs = [path for trial in self.missing_models() for path in trial.needs()]
        return [*(trial.output for trial in self.trials), *inputs]


class Select(GridJob):
    """Its folder is the RUN that a table's CSV names."""

    RULE = "select"
    AREA = "results/runs"
    OUTPUTS = ("selection.json", "provenance.json")

    test: str | None = None  # the key of the test data, which the predictions depend on
    preparation: Annotated[Preparation, UNKEYED] = Preparation()  # the trials' keys hold it

    def retraining(self) -> list[Retrain]:
        return [Retrain(name=self.name, trials=self.trials)] if self.missing_models() else []

    def needs(self) -> list[Path]:
        return [job.output for job in [*self.trials, *self.retraining()]]


class Evaluate(Job):
    """One seed of a run on the test split. Its VERSION is part of the run's key."""

    RULE = "test"
    AREA = Select.AREA
    OUTPUTS = ("scores.json", PREDICTIONS)

    kind: Kind
    selection: Path
    examples: Path
    checkpoint: Checkpoint | None = None
    features: Encode | None = None

    @property
    def key(self) -> str:
        return self.name

    def needs(self) -> list[Path]:
        return [
            self.selection,
            self.examples,
            *(self.checkpoint.needs() if self.checkpoint else []),
            *([self.features.output] if self.features else []),
        ]
