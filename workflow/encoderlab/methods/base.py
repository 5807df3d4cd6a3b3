"""All that depends on how a model is fitted. Planning imports this, so torch is imported late."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from encoderlab.config import recipes
from encoderlab.config.schema import (
    Catalogue,
    Model,
    Names,
    Overflow,
    Schedule,
    SplitName,
    Table,
    Task,
    Text,
)
from encoderlab.encoders.conventions import Conventions
from encoderlab.kinds.base import Kind
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun
from encoderlab.models.base import DESCRIPTION, TOKENS, FittedModel, read_description
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.nn.fast_cpu import memory
from encoderlab.text import units
from encoderlab.text.examples import Input, Prediction, chunks
from encoderlab.text.wording import counted

FEW_CHARACTERS = 10_000  # as in a request that is soon followed by the next
# Stored hashes of these methods hold no method's name. Their other settings tell them apart.
_HASHED_WITHOUT_NAME = ("neural", "probe", "tuned-probe", "baseline")

Misfit = tuple[str, str]  # a model's key that a task cannot follow, and the model that would do


class RunName(NamedTuple):
    model: str | None = None  # by default the model that reads it
    task: str | None = None  # by default the task at hand


class AnswerFiles(NamedTuple):
    path: str
    column: str | None


class Needs(NamedTuple):
    """The pipeline builds or fetches these before a model is fitted."""

    encoder: str | None = None
    runs: Sequence[RunName] = ()
    corpora: Sequence[str] = ()
    labels: bool = True  # Without this need, it is fitted even before its task has any.
    unlabelled: bool = False  # the task's own texts without answers
    answers: AnswerFiles | None = None  # on test, which take the place of any fitting
    snapshot: int | None = None  # of an encoder that is pretrained here
    runs_per_fold: bool = False  # With folds, its `runs` are fitted again on each fold's rows.


class EncoderUse(NamedTuple):
    tuned: bool = False
    per_text: bool = False  # A sentence encoder pools each window in its own way.
    probe: bool = False  # Each text becomes one vector of unit length, however long it is.
    searches: bool = False  # Queries and documents each become one vector, after their own prompts.
    document_prompt: str | None = None  # instead of the encoder's own

    def conventions(self, folder: Path, name: object, prompt: str | None) -> Conventions:
        """Return how the encoder in a folder is read for this use."""
        if self.searches:
            prompts = prompt, self.document_prompt
            return Conventions.for_search(folder, name, self.per_text, self.tuned, *prompts)
        own = Conventions.of(folder, name, self.per_text, prompt)
        return own.for_probe() if self.probe else own


class Method(Model, ABC):
    """A subclass is a way of fitting, its fields are its keys, and an instance is one model.

    It must write `source`, `fit` and `load`. All else suits a model that needs only its examples.
    """

    RULE: ClassVar[str] = "train"  # the rule of Snakemake that runs its trials
    NEEDS_TRANSFORMER: ClassVar[bool] = False  # where its keys would allow another encoder
    SAVED_FILES: ClassVar[Sequence[str]] = (DESCRIPTION,)  # without which a trial is fitted again

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def longest_span(self) -> int | None:
        """Return the most units that a span of its answers can have, if there is a limit."""
        return None

    def check(self, catalogue: Catalogue) -> None:
        """Raise a ValueError if a key is missing, or does not go with another."""

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        """Yield each reason why the model cannot serve this task."""
        yield from ()

    def table_mistakes(self, table: Table, tasks: Sequence[str]) -> Iterator[str]:
        """Yield each reason why the model cannot stand in a table with these tasks."""
        yield from ()

    def own_keys(self) -> dict[str, Any]:
        """Return the keys that it sets, without those that only name other entries."""
        others = {*Model.model_fields, *self.naming_keys()}
        return self.model_dump(mode="json", exclude_defaults=True, exclude=others)

    def identity(self, kind: Kind) -> dict[str, Any]:
        """Return what decides a trial beside its settings and its needs. A change fits it again."""
        name = None if self.method in _HASHED_WITHOUT_NAME else self.method
        return {key: x for key, x in {"method": name, "keys": self.own_keys()}.items() if x}

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        """Return the points that dev chooses among."""
        return recipes.Grid({}, [None])

    def scored_epochs(self, schedule: Schedule) -> int:
        """Return how often a trial is scored on dev. A race can stop it only then."""
        return schedule.epochs

    def reading(self, table: Table, seq_len: int | None, overflow: Overflow) -> dict[str, Any]:
        """Return the fields of `InputSettings` that depend on the model, and not on its task."""
        is_whole = (overflow, table.long_texts) == ("windows", "whole")
        own = {"seq_len": seq_len, "overflow": overflow, "whole_text": is_whole}
        return own if self.needs.encoder else {}

    def classes(self, task: Task) -> dict[str, str]:
        """Return the declared classes that it learns from, each with any description."""
        return {}

    def encoder_use(self, kind: Kind) -> EncoderUse:
        """Return how it uses the transformer that it needs."""
        return EncoderUse()

    def caches(self, split: SplitName, task: Task, tested: Task, train_size: int | None) -> bool:
        """Tell whether a job of its own encodes a split of the set that is `tested`."""
        return False

    @abstractmethod
    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        """Describe the model for the caption of a table that has these kinds of task."""

    def training(self, catalogue: Catalogue, table: Table) -> str | None:
        """Describe the model's training for the caption, if there is anything to say."""
        return None

    @abstractmethod
    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        """Fit one trial. The pipeline and `encoderlab.train` fit in no other way."""

    def adopt(self, saved: Path, settings: TrialSettings, runs: Sequence[SavedRun]) -> None:
        """Complete a chosen model, once its files have been linked into its run's folder."""

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        """Return what a run's provenance says of the chosen model of each seed."""
        named = self.model_dump(include={*self.naming_keys()}, exclude_defaults=True)
        return {"method": self.method, "keys": self.own_keys() | named}

    @classmethod
    @abstractmethod
    def load(
        cls, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        """Open the model whose model.json is `stored`, or return None if it is another method's."""

    def predict_saved(self, saved: Path, examples: Examples, context: Context) -> list[Prediction]:
        """Answer as the saved model does. A method may use cached features to be quicker."""
        model = self.load(read_description(saved), saved, Path(), None)
        assert model, f"{type(self).__name__} does not load what it has saved"
        return list(predict_in_chunks(model, examples))


class WithRecipe(Method):
    """Such a method has a trial for each point of a recipe's grid."""

    recipe: Annotated[Text | None, Names("recipes")] = None
    """An entry of `recipes`. A table's own recipe overrides its keys."""

    def grid(self, catalogue: Catalogue, table: Table) -> recipes.Grid:
        return recipes.resolve(catalogue, [self.recipe, table.recipe])

    def training(self, catalogue: Catalogue, table: Table) -> str | None:
        values, rates, _ = self.grid(catalogue, table)
        epochs = counted(values["epochs"][-1], "epoch")
        if fewer := values["epochs"][:-1]:
            epochs = f"{', '.join(map(str, fewer))} or {epochs}"
        if any(values["patience"]):
            epochs = f"at most {epochs} ({_choice('patience', values['patience'])})"
        parts = [epochs, _choice("batch", values["batch_size"]), _choice("learning rate", rates)]
        others = [key for key in values if key not in ("epochs", "patience", "batch_size")]
        shown = [x for x in others if values[x][1:] or (x == "head_learning_rate" and values[x][0])]
        parts += [_choice(key.replace("_", " "), values[key]) for key in shown]
        if values["overflow"] == ["truncate"]:
            parts.append("text past the length cut off and its spans counted as missed")
        return ", ".join(parts)


def predict_in_chunks(model: FittedModel, inputs: Iterable[Input]) -> Iterator[Prediction]:
    """Predict any number of inputs. Test examples and a user's texts both go through here."""
    for chunk in chunks(inputs):
        yield from model.predict(chunk)
        if sum(len(one.text) for one in chunk) > FEW_CHARACTERS:
            memory.release()  # or the heap creeps up over a long file


def as_read(model: FittedModel, one: Input) -> Input:
    """Return a raw text as the model takes it, which for a tagger is cut into tokens."""
    config = model.description
    if config.roles != TOKENS or one.tokens:
        return one
    language, is_segmented = config.text_format()
    tokens = units.tokens_of(
        one.segmented or one.text, language, is_segmented, config.tags_characters
    )
    raw = Input.of_tokens(tokens, language in units.UNSPACED_LANGUAGES)
    return raw.unjoined() if is_segmented else raw


def _choice(name: str, values: Sequence[object]) -> str:
    listed = ", ".join("none" if value is None else recipes.printed(value) for value in values)
    return f"{name} among {listed}" if values[1:] else f"{name} {listed}"
