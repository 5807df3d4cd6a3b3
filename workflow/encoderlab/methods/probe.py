"""The methods that fit a linear model on one vector for each text, and may tune from there."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from encoderlab import kinds
from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Layers, Schedule, SplitName, Table, Task
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse, Misfit, Needs, WithRecipe
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun
from encoderlab.methods.networks import NetworkMethod
from encoderlab.models.trial_settings import TrialSettings

_OF_READING = ("overflow", "precision")  # the keys of a recipe that a frozen encoder follows
_USUAL: dict[str, list[Any]] = {
    "epochs": [5],
    "batch_size": [16],
    "learning_rates": [1e-4],
    "warmup": [0.1],
}
_FIXED: dict[str, list[Any]] = {"patience": [None], "dropout": [0.1], "head_learning_rate": [None]}


class _OnTextVectors(NetworkMethod):
    def check(self, catalogue: Catalogue) -> None:
        if catalogue.input_type(self.encoder) != "transformer":
            raise ValueError(
                "a probe needs a transformer. Set 'encoder' to a Hub model (org/name), a folder "
                "or an entry of 'encoders'"
            )
        super().check(catalogue)

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        yield from super().misfits(kind, task)
        if kind.token_level:
            yield f"'method: {self.method}', which is for a whole text's answer", "without it"

    def classes(self, task: Task) -> dict[str, str]:
        """Know every class while labels are still arriving, also one that no row has yet."""
        is_wanted = task.descriptions or (
            task.reviewed and "descriptions" in kinds.get(task.kind).task_keys
        )
        return task.classes if is_wanted else {}

    def identity(self, kind: Kind) -> dict[str, Any]:
        return super().identity(kind) | {"probe": True}

    def encoder_use(self, kind: Kind) -> EncoderUse:
        return super().encoder_use(kind)._replace(probe=True)

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        return super().recorded(saved, runs) | {"probe": True}


class Probe(_OnTextVectors):
    """A linear model is fitted on a frozen encoder's vector of each text. It has no epochs."""

    @property
    def layers(self) -> Layers:
        return Layers(frozen=True)

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        values = recipes.resolve(catalogue, [table.recipe]).values
        return recipes.Grid({key: values[key] for key in _OF_READING}, [None])

    def caches(self, split: SplitName, task: Task, tested: Task, train_size: int | None) -> bool:
        # With folds, train holds every row.
        return not task.shots if split == "train" else not tested.folds

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        return f"{super().source(catalogue, kinds)}, with a linear probe on its vectors"


class ZeroShot(Probe):
    """It classifies by the classes' names, and trains itself on texts without their answers."""

    @property
    def needs(self) -> Needs:
        return super().needs._replace(labels=False, unlabelled=True)

    def classes(self, task: Task) -> dict[str, str]:
        return task.classes

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        if "descriptions" not in kind.task_keys or "text_pair" in task.columns:
            yield "'method: zero-shot', which gives one class to one text", "with 'method: probe'"
        else:
            yield from super().misfits(kind, task)

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        encoder = _OnTextVectors.source(self, catalogue, kinds)
        return f"{encoder}, from the classes' names and self-trained without labels"

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        from encoderlab.methods import zero_shot_training  # It imports torch.

        own = self.network_settings(kind, settings, context)
        return zero_shot_training.fit(own, kind, train, dev, context)


class TunedProbe(_OnTextVectors, WithRecipe):
    """The encoder is tuned from a probe's solution, and then the probe is fitted again."""

    @property
    def layers(self) -> Layers:
        return Layers()

    def check(self, catalogue: Catalogue) -> None:
        if own := catalogue.recipes.get(self.recipe or ""):
            own.forbid(set(_FIXED), f"in recipes.{self.recipe} is of no use to a probe")
        super().check(catalogue)

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        return recipes.resolve(catalogue, [self.recipe, table.recipe], _USUAL, _FIXED)

    def scored_epochs(self, schedule: Schedule) -> int:
        return 1

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        return f"{super().source(catalogue, kinds)} from a linear probe on its vectors"

    def training(self, catalogue: Catalogue, table: Table) -> str | None:
        return f"{super().training(catalogue, table)}, frozen embeddings, and the last epoch kept"
