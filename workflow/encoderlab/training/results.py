"""What trials, selections and tests leave for later steps. Reading it needs no torch."""

import platform
from importlib.metadata import version
from pathlib import Path

import encoderlab
from encoderlab import files
from encoderlab.files import Record
from encoderlab.plan.model_jobs import MODEL, Checkpoint, Trial
from encoderlab.scoring.counts import Scores

_PACKAGES = ("torch", "transformers", "tokenizers", "pytorch-crf", "gensim", "jieba", "seqeval")


class Epoch(Record):
    loss: float
    dev: Scores


class Provenance(Record):
    job: str
    data: dict[str, str]  # SHA-256 by split
    encoder: Checkpoint | None
    versions: dict[str, str]
    hardware: str
    seconds: float

    @classmethod
    def of(
        cls, job: Trial, seconds: float, hardware: str = "cpu", encoder: Checkpoint | None = None
    ) -> "Provenance":
        ours = {"encoderlab": encoderlab.__version__, "python": platform.python_version()}
        return cls(
            job=job.key,
            data={"train": files.sha256(job.train), "dev": files.sha256(job.dev)},
            encoder=encoder,
            versions=ours | {package: version(package) for package in _PACKAGES},
            hardware=f"{platform.machine()}, {hardware}",
            seconds=round(seconds, 1),
        )


class Outcome(Record):
    learning_rate: float | None
    seed: int
    diverged: bool = False
    best_epoch: int | None = None
    dev: Scores = {}
    epochs: list[Epoch] = []


class TrialResult(Record):
    outcome: Outcome
    provenance: Provenance


class RateScore(Record):
    learning_rate: float | None
    dev_f1: float | None  # the mean over seeds; none if any of them diverged


class Selection(Record):
    learning_rate: float | None
    best_seed: int
    rates: list[RateScore]
    trials: list[Outcome]

    @property
    def chosen(self) -> list[Outcome]:
        return [trial for trial in self.trials if trial.learning_rate == self.learning_rate]


class Evaluation(Record):
    scores: Scores
    examples: int
    truncated: int = 0  # examples of which the model saw only the start
    data: str  # SHA-256 of the test split


def model_folder(run: Path, seed: int) -> Path:
    return run / f"seed{seed}" / MODEL
