"""The method that trains a neural network over characters, word vectors or a transformer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from encoderlab.config import recipes
from encoderlab.config.schema import (
    CHARACTERS,
    Catalogue,
    Layers,
    Names,
    Overflow,
    SplitName,
    Table,
    Task,
    Text,
)
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Misfit, Needs, RunName, WithRecipe
from encoderlab.methods.fitting import Context, SavedRun
from encoderlab.methods.networks import NetworkMethod
from encoderlab.models.network_config import LONGEST_TARGET
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings


class Neural(NetworkMethod, WithRecipe, Layers):
    """A network is trained over an encoder. With only `encoder`, that is fully fine-tuned."""

    first: Annotated[Text | None, Names("tasks")] = None
    """A task that a transformer is tuned on before each other task."""

    @property
    def layers(self) -> Layers:
        return Layers(**self.model_dump(include=set(Layers.model_fields)))

    @property
    def needs(self) -> Needs:
        return super().needs._replace(runs=[RunName(task=self.first)] if self.first else [])

    @property
    def longest_span(self) -> int | None:
        return LONGEST_TARGET if self.output in ("targets", "spans") else None

    def check(self, catalogue: Catalogue) -> None:
        if not self.encoder:
            raise ValueError(
                "'encoder' is missing. Name a Hub model (org/name), a folder, "
                f"an entry of 'vectors' or 'encoders', or '{CHARACTERS}'"
            )
        super().check(catalogue)
        if self.encoder == CHARACTERS:
            self.forbid({"frozen"}, "would leave the characters' vectors random")
        if self.context == "none":
            self.forbid({"hidden"}, "needs a 'context' layer")
        if self.pooling == "head":
            self.forbid({"frozen", "context"}, "cannot stand beside 'pooling: head'")
        if self.frozen:
            self.forbid({"first"}, "tunes the encoder, so it cannot stand beside 'frozen'")
        if self.output != "targets":
            self.forbid({"lookup"}, "needs 'output: targets'")
        given = {
            "segmenter": self.segmenter,
            "prompt": self.prompt,
            "first": self.first,
            "pooling: head": self.pooling == "head",
        }
        if catalogue.input_type(self.encoder) != "transformer" and any(given.values()):
            raise ValueError(f"'{next(filter(given.get, given))}' is for transformers. Remove it")

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        if kind.token_level and self.pooling == "head":  # `pooling: mean` does no harm
            yield "'pooling: head', which is for a whole text's answer", "without it"
        if self.lookup and "targets" not in kind.outputs:
            yield (
                f"'output: {self.output}' and 'lookup', which need spans",
                "with 'output: linear' and no 'lookup'",
            )
        elif self.output == "crf" and "crf" not in kind.outputs:
            yield "a CRF, which needs spans or tags", "with 'output: linear'"
        elif self.output not in kind.outputs:
            yield f"'output: {self.output}', which needs spans", "with 'output: linear'"
        yield from super().misfits(kind, task)

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        is_tuned = catalogue.input_type(self.encoder) == "transformer" and not self.frozen
        usual = {"learning_rates": recipes.TUNING_RATES} if is_tuned else {}
        # Without a tuned encoder all layers are new, and characters have no length to cut at.
        fixed: dict[str, list[Any]] = {} if is_tuned else {"head_learning_rate": [None]}
        fixed |= {"overflow": ["windows"]} if self.encoder == CHARACTERS else {}
        return recipes.resolve(catalogue, [self.recipe, table.recipe], usual, fixed)

    def reading(self, table: Table, seq_len: int | None, overflow: Overflow) -> dict[str, Any]:
        """A frozen encoder's last layer has lost some of what tells entities apart."""
        own = super().reading(table, seq_len, overflow)
        return own | {"upper_layers": self.frozen and self.output == "spans"}

    def caches(self, split: SplitName, task: Task, tested: Task, train_size: int | None) -> bool:
        return self.frozen and not (train_size or task.folds or task.shots)

    def network_settings(
        self, kind: Kind, settings: TrialSettings, context: Context
    ) -> NetworkSettings:
        first = self._first_run(context.runs)
        own = super().network_settings(kind, settings, context)
        return own.model_copy(update={"start": first and first.model_folder(settings.seed)})

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        first = {"first": self.first} if self._first_run(runs) else {}
        return super().recorded(saved, runs) | first

    def _first_run(self, runs: Sequence[SavedRun]) -> SavedRun | None:
        """Return its own run on the first task. On that task itself, it is not among the `runs`."""
        if len(runs) != len(self.needs.runs):
            return None
        needed = zip(self.needs.runs, runs, strict=True)
        return next((run for name, run in needed if not name.model), None)
