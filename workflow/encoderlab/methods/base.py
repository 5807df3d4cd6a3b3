"""All that depends on how a model is fitted. Planning imports this, so torch is imported late."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Layers, Model, Table
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind, Misfit
from encoderlab.models.base import DevChoices, FittedModel
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.text.examples import Example


class Diverged(InputError):
    """The loss is no longer finite, so this learning rate gives no model."""


class Method(ABC):
    """A method fits a model to examples, says what it did, and opens what it has saved."""

    # With a recipe, a run has trials for each point of its grid. Without, one for each seed.
    has_recipe = False
    runs_elsewhere = False  # Its test answers are read from files, and nothing is fitted.
    combines = False  # It joins the models that other entries have trained.
    reads_fixed_vectors = False  # It needs only a frozen encoder's vector of each text.

    def check(self, model: Model, catalogue: Catalogue) -> None:
        """Raise a ValueError if the model's entry lacks a key, or has one that is of no use."""
        unused = {"encoder", "segmenter", "prompt", "first", "recipe", *Layers.model_fields}
        model.forbid(unused, f"is of no use to {model.method or 'a baseline'}")

    def table_mistakes(self, model: Model, table: Table, tasks: Sequence[str]) -> Iterator[str]:
        """Yield each reason why the model cannot stand in a table with these tasks."""
        yield from ()

    def misfits(self, model: Model, kind: Kind) -> Iterator[Misfit]:
        """Yield each reason why the method cannot serve this kind of task."""
        yield from ()

    def grid(self, model: Model, catalogue: Catalogue, table: Table) -> recipes.Grid:
        return recipes.resolve(catalogue, table, model)

    def network_settings(self, model: Model) -> dict[str, object]:
        """Return the fields of NetworkSettings that describe the network, if it has a recipe."""
        return {"layers": model.layers}

    def settings(self, kind: Kind, model: Model) -> dict[str, Any]:
        """Return the method's own settings for `fit`. A change in them fits the model again."""
        return {}

    @abstractmethod
    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        """Describe the model for the caption of a table that has these kinds of task."""

    def recipe(self, model: Model, catalogue: Catalogue, table: Table) -> str | None:
        """Describe the model's training for the caption, if it has a recipe."""
        return None

    @abstractmethod
    def fit(
        self, kind: Kind, train: Sequence[Example], dev: Sequence[Example], settings: TrialSettings
    ) -> FittedModel: ...

    def refit(
        self, kind: Kind, examples: Sequence[Example], choices: DevChoices, settings: TrialSettings
    ) -> FittedModel:
        """Fit on all of a task's rows, with what dev chose for the models of its folds."""
        return self.fit(kind, examples, examples, settings)

    @abstractmethod
    def load(
        self, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        """Open the model whose model.json is `stored`, or return None if it is another method's."""
