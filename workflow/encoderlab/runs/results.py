"""Trials, selections and tests leave these files behind. Reading them needs no torch."""

from collections.abc import Iterable
from contextlib import suppress
from operator import not_
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from encoderlab.config.recipes import Settings, described
from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.files import Record, sha256
from encoderlab.runs.provenance import Provenance, source_digest
from encoderlab.scoring.metrics import Scores, selecting
from encoderlab.text.examples import Example, SavedPrediction
from encoderlab.text.preparation import PREPARATION, Preparation, are_trimmed

SPLITS_AREA, DOCUMENTS_AREA = "results/work/splits", "results/work/documents"
RUNS = "results/runs"
SELECTION, PROVENANCE = "selection.json", "provenance.json"  # in a run's folder
MODEL = "model"  # the folder of a saved model, inside a trial or a run's seed
SCORES, PREDICTIONS, DEV_PREDICTIONS = "scores.json", "predictions.jsonl", "dev-predictions.jsonl"
FOLD_RESULTS = "folds.jsonl"  # of a trial, and in a run of each fold's chosen one

IF_SET = Field(exclude_if=not_)
Point = tuple[object, ...]  # tells apart the points of one grid


class AtPoint(Record):
    """Such a record is about one point of a run's grid."""

    learning_rate: float | None
    settings: Annotated[Settings, IF_SET] = {}  # of the other keys that have several values

    @property
    def point(self) -> Point:
        return (self.learning_rate, *self.settings.values())

    def described(self) -> str:
        return described({"learning_rate": self.learning_rate, **self.settings})


class Epoch(Record):
    loss: float
    dev: Scores


class Outcome(AtPoint):
    """An outcome says how one trial did on dev, epoch by epoch."""

    seed: int
    diverged: bool = False
    best_epoch: int | None = None
    dev: Scores = {}
    epochs: list[Epoch] = []
    lower_is_better: Annotated[bool, IF_SET] = False
    folds: Annotated[list[Scores], IF_SET] = []  # the scores on each fold's own dev rows
    stopped: Annotated[bool, IF_SET] = False  # It fell behind in a race, and has no model.
    # The size of the sample of documents in which each epoch was scored, or 0 for all of them.
    sampled_documents: Annotated[int, IF_SET] = 0
    dev_is_on_sample: Annotated[bool, IF_SET] = False  # `dev` is from that sample too.

    def merit(self, scores: Scores) -> float:
        """Return the primary metric's score, negated if lower is better."""
        return -selecting(scores) if self.lower_is_better else selecting(scores)


class FoldResult(Record):
    outcome: Outcome
    choices: dict[str, float]  # that its dev rows made
    dev: list[SavedPrediction]
    test: list[SavedPrediction]
    truncated: int  # of the test examples
    seconds: float


class TrialResult(Record):
    outcome: Outcome
    provenance: Provenance


class PointScore(AtPoint):
    dev_f1: float | None  # the mean over seeds; none if any of them diverged
    stopped_after: Annotated[int | None, IF_SET] = None  # epochs, if it fell behind in a race


class Selection(AtPoint):
    """A selection names the point that dev chose, and keeps what it was chosen from."""

    best_seed: int
    rates: list[PointScore]  # each learning rate at the chosen settings
    grid: Annotated[list[PointScore], IF_SET] = []  # every point, if other keys have several values
    trials: list[Outcome]
    trained_on: Annotated[str | None, IF_SET] = None  # if the run is on a further test set
    elsewhere: Annotated[bool, IF_SET] = False  # it has only test answers: no dev score, no model
    raced: Annotated[bool, IF_SET] = False  # Only the first seed's dev scores chose the point.

    @property
    def chosen(self) -> list[Outcome]:
        return [trial for trial in self.trials if trial.point == self.point]

    def with_chosen(self, outcomes: Iterable[Outcome]) -> Self:
        """Return it with later outcomes of the chosen trials, which decide the best seed."""
        later = {(own.point, own.seed): own for own in outcomes}
        trials = [later.get((own.point, own.seed), own) for own in self.trials]
        best = max(later.values(), key=lambda own: own.merit(own.dev) if own.dev else 0)
        return self.model_copy(update={"trials": trials, "best_seed": best.seed})


class RunProvenance(Record):
    settings: dict[str, Any]
    trials: list[Provenance]  # in the order of the selection's

    def chosen(self, selection: Selection) -> list[tuple[Outcome, Provenance]]:
        """Return each seed's trial at the chosen point, with its provenance."""
        pairs = zip(selection.trials, self.trials, strict=True)
        return [pair for pair in pairs if pair[0].point == selection.point]


class Evaluation(Record):
    scores: Scores
    examples: int
    truncated: int = 0  # examples of which the model saw only the start
    data: str  # SHA-256 of the test split


class DataRead(NamedTuple):
    splits: dict[SplitName, str]  # the SHA-256 of each
    by_other_code: bool


def data_read(run: Path) -> DataRead:
    """Return what a run has read. One that is unfinished or damaged has read nothing."""
    with suppress(FileNotFoundError, ValueError):
        trials = RunProvenance.read(run / PROVENANCE).trials
        found = {split: trials[0].data[split] for split in SPLITS[:2] if split in trials[0].data}
        for path in run.glob(f"*/{SCORES}"):
            found["test"] = Evaluation.read(path).data
        return DataRead(found, any(trial.code.sha256 != source_digest() for trial in trials))
    return DataRead({}, False)


def split_read(run: Path, project: Path, split: SplitName) -> list[Example]:
    """Return the examples of a split as a run has read it, unless they are gone."""
    path = _file_with(data_read(run).splits.get(split), project / SPLITS_AREA, f"{split}.jsonl")
    return Example.read_all(path) if path else []


def documents_read(run: Path, project: Path) -> Path | None:
    """Return any collection in which a run has searched for dev, unless it is gone."""
    checksum = RunProvenance.read(run / PROVENANCE).trials[0].data.get("documents")
    return _file_with(checksum, project / DOCUMENTS_AREA, "*.sqlite")


def _file_with(checksum: str | None, folder: Path, pattern: str) -> Path | None:
    """Return a file below the folder that matches the pattern and has this SHA-256."""
    paths = folder.rglob(pattern) if checksum else []
    return next((path for path in paths if sha256(path) == checksum), None)


def save_preparation(run: Path, preparation: Preparation, train: Path) -> None:
    """Put the task's preparation beside each of a run's models.

    A model that has one keeps how it cleans texts, and gets only the task's present columns.
    """
    paths = [folder / PREPARATION for folder in run.glob(f"*/{MODEL}")]
    if lacking := [path for path in paths if not path.is_file()]:
        trim = train.is_file() and are_trimmed(one.text for one in Example.read_all(train))
        for path in lacking:
            preparation.model_copy(update={"trim": trim}).write(path)
    for path in [*paths, *run.glob(f"*/{MODEL}/*/{PREPARATION}")]:  # an ensemble's members too
        if (saved := Preparation.read(path)).columns != preparation.columns:
            saved.model_copy(update={"columns": preparation.columns}).write(path)


def model_folder(run: Path, seed: int) -> Path:
    return run / f"seed{seed}" / MODEL
