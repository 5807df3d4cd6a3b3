"""Each class here is what a method means for retrieval, and has that method's keys."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Layers, Overflow, Table, Task
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse, Misfit, Needs, WithRecipe
from encoderlab.methods.baseline import KindsBaseline
from encoderlab.methods.ensemble.model import single_models
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun
from encoderlab.methods.networks import NetworkMethod
from encoderlab.methods.neural import Neural
from encoderlab.models.base import DESCRIPTION, FittedModel, SimpleConfig
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.retrieval.retriever import Retriever

_USUAL: dict[str, list[Any]] = {"epochs": [3], "warmup": [0.1]}
_FIXED: dict[str, list[Any]] = {"dropout": [0.1], "head_learning_rate": [None]}


def retrievers(model: FittedModel) -> list[Retriever]:
    """Return the model if it searches documents, or the members of an ensemble that does."""
    return [one for one in single_models(model) if isinstance(one, Retriever)]


class Lexical(KindsBaseline):
    """The baseline only indexes the documents."""

    @property
    def needs(self) -> Needs:
        return Needs(labels=False)

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        assert context.searched
        if "model" not in context.shared:  # All folds have the same.
            context.shared["model"] = kind.baseline().fit([], [], settings.reading, settings.seed)
            context.shared["model"].index(context.searched.documents)
        return Fitted.scored(context.shared["model"], kind, dev, settings)

    def adopt(self, saved: Path, settings: TrialSettings, runs: Sequence[SavedRun]) -> None:
        """Read the documents of a further test set in that set's language."""
        own = SimpleConfig.read(saved / DESCRIPTION)
        own.model_copy(update={"language": settings.reading.language}).write(saved / DESCRIPTION)

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        return super().recorded(saved, runs) | {"lexical": True}


class _Dense(NetworkMethod):
    NEEDS_TRANSFORMER = True

    def reading(self, table: Table, seq_len: int | None, overflow: Overflow) -> dict[str, Any]:
        length = seq_len and min(seq_len, self.max_seq_len or seq_len)
        return super().reading(table, length, overflow)

    def encoder_use(self, kind: Kind) -> EncoderUse:
        own = NetworkMethod.encoder_use(self, kind)
        return own._replace(searches=True, document_prompt=self.document_prompt)

    def identity(self, kind: Kind) -> dict[str, Any]:
        return super().identity(kind) | {"document_prompt": self.document_prompt}

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        limit = f", on at most {self.max_seq_len} tokens" if self.max_seq_len else ""
        return NetworkMethod.source(self, catalogue, kinds) + limit

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        from encoderlab.methods.retrieval import dense  # It imports torch.

        own = self.network_settings(kind, settings, context)
        return dense.fit(own, self.encoder_use(kind), kind, train, dev, context)


class Untuned(_Dense):
    """An encoder searches as it is. Jobs of their own encode its documents."""

    @property
    def layers(self) -> Layers:
        return Layers(frozen=True)

    @property
    def needs(self) -> Needs:
        return super().needs._replace(labels=False)

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        precisions = recipes.resolve(catalogue, [table.recipe]).values["precision"]
        return recipes.Grid({"precision": precisions}, [None])


class Contrastive(_Dense, Neural):
    """An encoder is tuned to tell each query's documents from others."""

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        yield from NetworkMethod.misfits(self, kind, task)
        if self.frozen:
            yield "'frozen', which leaves retrieval nothing to train", "with 'method: zero-shot'"
        elif self.layers not in (Layers(), Layers(pooling="mean")):
            yield "layers above its encoder, which retrieval has no use for", "without them"

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        usual = _USUAL | {"learning_rates": recipes.TUNING_RATES}
        fixed = _FIXED | {"overflow": ["windows"]}  # which is the default, and is not read
        return recipes.resolve(catalogue, [self.recipe, table.recipe], usual, fixed)

    def training(self, catalogue: Catalogue, table: Table) -> str | None:
        negatives = "in-batch negatives and one from BM25 for each query"
        return f"{WithRecipe.training(self, catalogue, table)}, with {negatives}"
