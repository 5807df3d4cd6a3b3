"""Define the keys of corpora, and of the vectors, tokenizers and encoders that learn from them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, PositiveInt, Tag, model_validator

from encoderlab.config.schema.fields import (
    ANY_NUMBER,
    TASK_CORPUS,
    Entry,
    Format,
    Language,
    MaskedShare,
    Precision,
    Rate,
    Share,
    Text,
    Texts,
)
from encoderlab.config.schema.tasks import FILE_KEYS, FileKeys


def _whole_if_possible(number: float) -> float:
    return int(number) if number.is_integer() else number  # 2.0 would have another hash than 2


def _list_or_weights(value: Any) -> str:
    return "weights" if isinstance(value, dict) else "list"


Weighted = Annotated[
    Annotated[Texts, Tag("list")]
    | Annotated[dict[Text, Rate], Field(min_length=1), Tag("weights")],
    Discriminator(_list_or_weights),
]


class Corpus(FileKeys):
    files: Texts | None = None
    """Paths or patterns. The files may be gzipped."""
    format: Literal["text", "sogou", Format] | None = None  # type: ignore[assignment]
    """A task's format, or `text` for a passage a line, or `sogou` for a Sogou news dump."""
    dataset: Text | None = None
    """A Hub data set as `org/name@revision`, whose train split is read instead of `files`."""
    subset: Text | None = None
    """The subset of `dataset`."""
    column: Text = "text"
    """The column of the text."""
    max_bytes: PositiveInt | None = None
    """No more text than this is read. It is counted before cleaning."""
    language: Language | None = None
    """The language that cleaning keeps. With `und` it keeps all."""
    clean: bool = False
    """Whether junk, other languages, and exact and near duplicates are removed."""
    min_words: PositiveInt = 10
    """Cleaning removes shorter passages. A Chinese or Japanese character counts as a word."""
    title: Text | None = None
    """The name that is printed below tables."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.files:
            self.forbid({"dataset", "subset"}, "cannot stand beside 'files'")
        elif self.dataset:
            self.forbid({*FILE_KEYS}, "cannot stand beside 'dataset'")
        else:
            raise ValueError("there is no text. Give 'files' or a Hub 'dataset'")
        if self.format in ("text", "sogou"):
            table_keys = FILE_KEYS - {"format", "encoding", "allow"}
            self.forbid({*table_keys}, f"cannot stand beside 'format: {self.format}'")
        if not self.clean:
            self.forbid({"min_words"}, "needs 'clean: true'")
        elif not self.language:
            raise ValueError("cleaning needs a 'language'. Give a code such as vi, or und for any")
        return self


class Pretrained(Entry):
    """Word vectors, tokenizers and encoders are all learned from corpora of unlabelled text."""

    corpora: Weighted = [TASK_CORPUS]
    """The entries of `corpora`, or `task` for the training text. An encoder may weight them."""
    exclude: Annotated[list[Text], *ANY_NUMBER] | None = None
    """Tasks whose dev and test texts are left out. With `[]`, finding some stops no run."""

    def forbid_weights(self) -> None:
        if isinstance(self.corpora, dict):
            names = ", ".join(self.corpora)
            raise ValueError(f"only an encoder weights its corpora. Write 'corpora: [{names}]'")


class Vectors(Pretrained):
    language: Language | None = None
    """The language that decides how words are cut, instead of the task's."""
    dimensions: PositiveInt = 100
    """The size of a vector."""
    window: PositiveInt = 5
    """The context words on each side."""
    min_count: PositiveInt = 5
    """Rarer words get no vector."""
    epochs: PositiveInt = 5
    """The passes over the text."""
    skip_gram: bool = False
    """Whether to train skip-gram instead of CBOW."""

    @model_validator(mode="after")
    def _has_language(self) -> Self:
        self.forbid_weights()
        if TASK_CORPUS not in self.corpora and not self.language:
            raise ValueError("'language' is missing. Add it: it decides how words are cut")
        return self


class Tokenizer(Pretrained):
    base: Text | None = None
    """What to extend: a Hub model, a folder, or an entry of `tokenizers` or `encoders`."""
    special: Texts | None = None
    """Tokens to add, such as `<mask>`."""
    entries: PositiveInt | None = None
    """The most entries to learn, beyond those of `base` or the 256 bytes."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self.forbid_weights()
        if not self.entries:
            if not (self.base and self.special):
                raise ValueError("'entries' is missing. Say how many to learn from the corpora")
            self.forbid({"corpora", "exclude"}, "needs 'entries', the number to learn")
        return self


class Architecture(Entry):
    architecture: Literal["roberta", "modernbert"] = "roberta"
    """The family of an encoder that has no `base`."""
    layers: PositiveInt = 12
    """The number of transformer layers."""
    width: PositiveInt = 768
    """The hidden size. Feed-forward layers are 4 times as wide, or in ModernBERT 8/3 times."""
    heads: PositiveInt = 12
    """The number of attention heads."""
    attention: Literal["neighbours", "random"] = "neighbours"
    """Heads start by attending to their `neighbours`, which speeds up learning, or at `random`."""
    output_bias: Literal["zero", "frequencies"] = "zero"
    """The output layer's bias starts at `zero`, or from the tokens' `frequencies`."""


class Pretraining(Architecture):
    """These settings decide an encoder's weights, together with its text and its base model."""

    block: Annotated[int, Field(ge=8, le=8192)] = 512
    """The tokens in a block, at most 8,192. A new or a rotary encoder then sees that many."""
    rope_theta: Rate | None = None
    """The base of the rotary positions, in the layers that see the whole block."""
    epochs: Annotated[float, Field(ge=0), AfterValidator(_whole_if_possible)] = 1
    """The passes over the text. A fraction is allowed, and 0 saves the starting weights."""
    batch_size: PositiveInt = 32
    """The blocks in a step, over all processes."""
    learning_rate: Rate = 1.5e-4
    """The peak learning rate."""
    embedding_learning_rate: Rate | None = None
    """The token embeddings' own peak rate."""
    warmup: Share = 0.1
    """The share of steps over which the rate rises."""
    cooldown: Annotated[float, Field(gt=0, le=1)] | None = None
    """The last share of steps, over which the rate falls to zero. By default all after warm-up."""
    beta2: Share = 0.999
    """AdamW's second decay rate."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    """AdamW's weight decay."""
    dropout: Share = 0.1
    """The dropout in every layer, also in those of a `base`."""
    masking: MaskedShare = 0.15
    """The share of tokens to predict."""
    train_masking: Annotated[list[MaskedShare], Field(min_length=2, max_length=2)] | None = None
    """That share in the first and the last step. The held-out loss keeps `masking`."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The seed of the weights, the order and the masks."""
    precision: Precision = "auto"
    """`auto` takes 16 bits where the hardware has them, and `fp32` never does."""


class Encoder(Pretraining, Pretrained):
    base: Text | None = None
    """A masked language model to continue: a Hub model, a folder or an entry of `encoders`."""
    tokenizer: Text | None = None
    """A tokenizer with a mask token. Beside `base`, it is optional and must extend the base's."""
    validation: Text | None = None
    """Another entry of `corpora`, on which its loss compares with that of other encoders."""
    snapshots: Annotated[int, Field(ge=0, le=100)] = 0
    """How many encoders are kept along the way, at equal distances."""
    processes: PositiveInt = 1
    """The GPUs on each node."""
    nodes: PositiveInt = 1
    """The nodes of a SLURM job."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.base:
            self.forbid(set(Architecture.model_fields), "is already decided by 'base'")
        elif not self.tokenizer:
            raise ValueError("there is no tokenizer. Give 'tokenizer', or a 'base' to continue")
        elif self.architecture != "modernbert":
            self.forbid({"rope_theta"}, "needs 'architecture: modernbert'")
        if not self.epochs:
            self.forbid({"snapshots"}, "needs some 'epochs'")
        if self.validation in self.corpora:
            raise ValueError(
                f"it learns from '{self.validation}'. Name another 'validation' corpus"
            )
        if self.width % self.heads:
            raise ValueError(f"'width' {self.width} must be a multiple of 'heads' {self.heads}")
        if self.warmup + (self.cooldown or 0) > 1:
            raise ValueError(
                "'warmup' and 'cooldown' are shares of all steps. Lower their sum to 1"
            )
        if self.architecture == "modernbert" and self.width // self.heads % 2:
            raise ValueError("rotary positions need an even 'width' for each of the 'heads'")
        if self.processes * self.nodes > self.batch_size:
            raise ValueError("each of the 'processes' needs a block. Raise 'batch_size'")
        return self
