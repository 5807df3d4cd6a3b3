"""These records go into `Method.fit`, and come out of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from encoderlab.kinds.base import Kind
from encoderlab.models.base import DevChoices, FittedModel
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.retrieval.documents import Documents
from encoderlab.runs import results
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.resuming import ResumeFile
from encoderlab.text.examples import Example, Input, SavedPrediction

Examples = Sequence[Example]


class Part(NamedTuple):
    """These are the rows of one fit: those of a plain trial, of one fold, or all of them."""

    train: Examples
    dev: Examples
    name: str = ""  # follows the trial's, in messages
    fold: int | None = None  # counted from 0
    choices: DevChoices | None = None  # that replace those of dev


class SavedRun(NamedTuple):
    """Another run has finished, and has a saved model for each seed."""

    name: str  # of its model
    folder: Path
    features: Path | None = None  # its frozen encoder's output for the texts at hand

    def model_folder(self, seed: int) -> Path:
        return results.model_folder(self.folder, seed)

    @property
    def provenance(self) -> results.RunProvenance:
        return results.RunProvenance.read(self.folder / results.PROVENANCE)

    def training(self, seed: int) -> Provenance:
        trials = self.provenance.chosen(results.Selection.read(self.folder / results.SELECTION))
        return next(origin for outcome, origin in trials if outcome.seed == seed)


class Searched(NamedTuple):
    """A model for retrieval searches these documents."""

    documents: Documents
    encoded: Sequence[Path] = ()  # any folders with their vectors
    indexed_later: bool = False  # A later job indexes them, so the fitted model gets none.


@dataclass(frozen=True)
class Context:
    """The pipeline offers a fit these things beside its examples."""

    runs: Sequence[SavedRun] = ()  # those of the method's `needs`, in their order
    passages: Callable[[], Iterable[str]] = tuple  # of the corpora that it needs
    unlabelled: Callable[[], Iterable[Input]] = tuple  # none of which is like a dev or test text
    features: Sequence[Path] = ()  # the cached output of its encoder for train, and for dev
    searched: Searched | None = None
    resume: ResumeFile | None = None  # where a `Resumer` keeps its state
    events: Path | None = None  # the folder for TensorBoard
    # With folds, there is a fit for each and a last one on all rows. That has no dev, and takes
    # the `choices` that dev made for the others. All of them may keep things in `shared`.
    all_rows: Sequence[Example] = ()
    choices: DevChoices | None = None
    shared: dict[str, Any] = field(default_factory=dict)


class Fitted(NamedTuple):
    model: FittedModel | None  # None if training diverged
    outcome: results.Outcome
    dev_predictions: list[SavedPrediction]
    choices: DevChoices
    seconds: float | None = None  # if the time that `fit` took is not all, as after resuming
    hardware: str = "cpu"

    @classmethod
    def scored(
        cls, model: FittedModel, kind: Kind, dev: Sequence[Example], settings: TrialSettings
    ) -> Self:
        """Return a model with its scores on dev, if there is one."""
        saved = list(map(SavedPrediction.of, dev, model.predict(dev))) if dev else []
        outcome = outcome_of(kind, settings, dev=kind.score(dev, saved) if dev else {})
        return cls(model, outcome, saved, model.description.dev_choices())


def outcome_of(kind: Kind, settings: TrialSettings, **results_so_far: Any) -> results.Outcome:
    return results.Outcome(
        learning_rate=settings.learning_rate,
        seed=settings.seed,
        lower_is_better=kind.selects_lowest,
        **results_so_far,
    )
