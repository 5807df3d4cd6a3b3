"""What each section of the catalogue may hold. docs/configuration.md describes every key."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    model_validator,
)

from encoderlab.files import Record

CHARACTERS = "characters"  # the encoder that is learned from the task alone
TASK_CORPUS = "task"  # the training text of the task at hand

SplitName = Literal["train", "dev", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "dev", "test")
Precision = Literal["auto", "fp32"]
Overflow = Literal["windows", "truncate"]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _language(code: str) -> str:
    primary = code.lower().replace("_", "-").partition("-")[0]
    if not (primary.isascii() and primary.isalpha() and len(primary) in (2, 3)):
        raise ValueError(f"'{code}' is no language code. Write one such as zh, vi or en")
    return primary


_ONE_OR_MORE = Field(min_length=1), BeforeValidator(_listed), AfterValidator(_distinct)
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], *_ONE_OR_MORE]
Language = Annotated[str, AfterValidator(_language)]
Share = Annotated[float, Field(ge=0, lt=1)]
Size = PositiveInt | Annotated[float, Field(gt=0, lt=1)]  # rows, or a share of them


class Entry(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    def _forbid(self, keys: set[str], reason: str) -> None:
        if present := sorted(keys & self.model_dump(exclude_defaults=True).keys()):
            raise ValueError(f"'{present[0]}' {reason}. Remove it, or set it to null")


class Source(Entry):
    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    rows: PositiveInt | None = None

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if not (self.sha256 or self.rows):
            raise ValueError("a download must be pinned. Give its sha256, or at least its rows")
        return self


class Columns(Entry):
    text: Text | None = None
    target: Text | None = None
    spans: Text | None = None
    tokens: Text | None = None
    tags: Text | None = None

    @model_validator(mode="after")
    def _one_kind_of_answer(self) -> Self:
        if self.tokens or self.tags:
            self._forbid({"text", "target", "spans"}, "cannot stand beside tokens and tags")
        if self.spans:
            self._forbid({"target"}, "cannot stand beside 'spans'")
        return self


class Task(Entry):
    kind: Literal["spans"]
    language: Language
    files: Texts | None = None
    split: Annotated[list[Size], Field(min_length=3, max_length=3)] = [0.7, 0.1, 0.2]
    train: Texts | None = None
    dev: Texts | None = None
    test: Texts | None = None
    dev_from: Literal["train", "test"] = "train"
    dev_size: Size = 0.1
    columns: Columns = Columns()
    clean: bool = False
    boilerplate: Texts | None = None
    names: Text | list[Text] | None = None
    separator: Text | None = None
    keep_empty: bool = False
    merge: bool | None = None
    title: Text | None = None
    note: Text | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.files:
            self._forbid(
                {"train", "dev", "test", "dev_from", "dev_size"}, "cannot stand beside 'files'"
            )
        elif self.train and self.test:
            self._forbid({"split"}, "cuts 'files' only; 'dev_size' sizes a dev split")
        else:
            raise ValueError("there is no data. Give 'files', or both 'train' and 'test'")
        if self.dev:
            self._forbid({"dev_from", "dev_size"}, "cannot stand beside 'dev'")
        if not self.clean:
            self._forbid({"boilerplate"}, "needs 'clean: true'")
        if self.names:
            self._forbid({"separator"}, "cannot stand beside 'names'")
            if self.columns.model_dump(exclude_defaults=True).keys() - {"text"}:
                raise ValueError("'names' labels the text, so 'columns' may map only 'text'")
        counts = [isinstance(size, int) for size in self.split]
        if not all(counts) and (any(counts) or not math.isclose(sum(self.split), 1)):
            raise ValueError(
                f"'split' is {self.split}. Give three shares that add up to 1, or three counts"
            )
        return self


class Corpus(Entry):
    files: Texts
    format: Literal["text", "jsonl", "sogou"] | None = None
    column: Text = "text"
    title: Text | None = None


class Vectors(Entry):
    corpora: Texts = [TASK_CORPUS]
    language: Language | None = None
    dimensions: PositiveInt = 100
    window: PositiveInt = 5
    min_count: PositiveInt = 5
    epochs: PositiveInt = 5
    skip_gram: bool = False

    @model_validator(mode="after")
    def _has_language(self) -> Self:
        if TASK_CORPUS not in self.corpora and not self.language:
            raise ValueError("'language' is missing. Add it: it decides how words are cut")
        return self


class Layers(Entry):
    """What a neural model is, apart from where its input comes from."""

    frozen: bool = False
    context: Literal["none", "bilstm"] = "none"
    hidden: PositiveInt = 128
    output: Literal["linear", "crf"] = "linear"


class Model(Layers):
    encoder: Text | None = None
    baseline: bool = False
    recipe: Text | None = None
    title: Text | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.baseline:
            self._forbid({"encoder", "recipe", *Layers.model_fields}, "is of no use to a baseline")
        elif not self.encoder:
            raise ValueError(
                "'encoder' is missing. Name a Hub model (org/name), a folder, "
                f"an entry of 'vectors' or '{CHARACTERS}'"
            )
        if self.encoder == CHARACTERS:
            self._forbid({"frozen"}, "would leave the characters' vectors random")
        if self.context == "none":
            self._forbid({"hidden"}, "needs a 'context' layer")
        return self


class Schedule(Entry):
    """How one trial trains, apart from its learning rate and seed."""

    epochs: PositiveInt = 30
    batch_size: PositiveInt = 32
    patience: PositiveInt | None = None
    warmup: Share = 0.05
    decay: Literal["linear", "none"] = "linear"
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    dropout: Share = 0.1
    overflow: Overflow = "windows"
    precision: Precision = "auto"


class Recipe(Schedule):
    learning_rates: Annotated[list[Annotated[float, Field(gt=0)]], *_ONE_OR_MORE] | None = None


class Table(Entry):
    tasks: Texts
    models: Texts
    seq_lens: Annotated[list[Annotated[int, Field(ge=4)]], *_ONE_OR_MORE] = [128]
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], *_ONE_OR_MORE] = [0]
    recipe: Text | None = None
    layout: Literal["models-down", "models-across"] = "models-down"
    split: Literal["test", "dev"] = "test"
    caption: Text | None = None


class Catalogue(Entry):
    default: Annotated[list[Text], BeforeValidator(_listed)] = []
    mirror: Text | None = None
    sources: dict[str, Source] = {}
    tasks: dict[str, Task] = {}
    corpora: dict[str, Corpus] = {}
    vectors: dict[str, Vectors] = {}
    models: dict[str, Model] = {}
    recipes: dict[str, Recipe] = {}
    tables: dict[str, Table] = {}
