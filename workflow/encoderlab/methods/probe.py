"""The methods that fit a linear model on one vector for each text, and may tune from there."""

from collections.abc import Iterator, Sequence
from typing import Any

from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Layers, Model, Recipe, Schedule, Table
from encoderlab.kinds.base import Kind, Misfit
from encoderlab.methods.neural import Neural

_OF_READING = ("overflow", "precision")  # the keys of a recipe that a frozen encoder follows
_FIXED: dict[str, list[Any]] = {"patience": [None], "dropout": [0.1], "head_learning_rate": [None]}


class TunedProbe(Neural):
    """This method tunes the encoder from the probe's solution, and then fits the head again."""

    RECIPE = Recipe(epochs=[5], batch_size=[16], learning_rates=[1e-4], warmup=[0.1])

    def check(self, model: Model, catalogue: Catalogue) -> None:
        model.forbid({"first", *Layers.model_fields}, f"is of no use to 'method: {model.method}'")
        if own := catalogue.recipes.get(model.recipe or ""):
            own.forbid(set(_FIXED), f"in recipes.{model.recipe} is of no use to a probe")
        if catalogue.input_type(model) != "transformer":
            raise ValueError(
                "a probe needs a transformer. Set 'encoder' to a Hub model (org/name), a folder "
                "or an entry of 'encoders'"
            )

    def misfits(self, model: Model, kind: Kind) -> Iterator[Misfit]:
        if kind.token_level:
            yield f"'method: {model.method}', which is for a whole text's answer", "without it"

    def grid(self, model: Model, catalogue: Catalogue, table: Table) -> recipes.Grid:
        grid = recipes.resolve(catalogue, table, model, self.RECIPE)
        return grid._replace(values=grid.values | _FIXED)

    def network_settings(self, model: Model) -> dict[str, object]:
        return {"layers": Layers(), "probe": True}

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        return f"{super().source(model, catalogue, kinds)} from a linear probe on its vectors"

    def recipe(self, model: Model, catalogue: Catalogue, table: Table) -> str | None:
        schedule = self._schedule_in_words(model, catalogue, table)
        return f"{schedule}, frozen embeddings, and the last epoch kept"


class Probe(TunedProbe):
    """This method leaves the encoder as it is, so it has no epochs and no learning rate."""

    reads_fixed_vectors = True

    def check(self, model: Model, catalogue: Catalogue) -> None:
        model.forbid({"recipe"}, "needs 'method: tuned-probe', since a probe has no epochs")
        super().check(model, catalogue)

    def grid(self, model: Model, catalogue: Catalogue, table: Table) -> recipes.Grid:
        values = recipes.resolve(catalogue, table, model).values
        return recipes.Grid(
            {x: values[x] if x in _OF_READING else [own] for x, own in Schedule()}, [None]
        )

    def network_settings(self, model: Model) -> dict[str, object]:
        return {"layers": Layers(frozen=True), "probe": True}

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        encoder = Neural.source(self, model.model_copy(update={"frozen": True}), catalogue, kinds)
        return f"{encoder}, with a linear probe on its vectors"

    def recipe(self, model: Model, catalogue: Catalogue, table: Table) -> None:
        return None
