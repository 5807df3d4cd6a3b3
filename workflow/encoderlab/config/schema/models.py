"""Define the keys that every model has. Each method adds its own."""

from typing import Literal, NamedTuple

from pydantic import PositiveInt

from encoderlab.config.schema.fields import Entry, Text


class Names(NamedTuple):
    """This marks a key whose values name entries of a section, which must then be declared."""

    section: str


class Model(Entry):
    method: Text | None = None
    """How it is fitted. Without this key, the method is `neural`."""
    baseline: bool = False
    """The same as `method: baseline`."""
    title: Text | None = None
    """The printed name."""

    @property
    def method_name(self) -> str:
        return self.method or ("baseline" if self.baseline else "neural")

    @classmethod
    def naming_keys(cls) -> dict[str, str]:
        """Return the section that each key names entries of, for those keys that do."""
        marks = ((key, x) for key, field in cls.model_fields.items() for x in field.metadata)
        return {key: mark.section for key, mark in marks if type(mark) is Names}


class Layers(Entry):
    """These settings describe a neural model's layers above its encoder or embeddings."""

    frozen: bool = False
    """The encoder or the word vectors are not trained. A transformer's output is then cached."""
    context: Literal["none", "bilstm", "bigru", "cnn-lstm", "self-attention"] = "none"
    """The layer above the encoder. The convolution and the attention each come with a BiLSTM."""
    hidden: PositiveInt = 128
    """The context layer's width."""
    output: Literal["linear", "crf", "targets", "spans"] = "linear"
    """`crf` tags spans or tokens, `spans` classifies whole spans, and `targets` picks strings."""
    lookup: bool = False
    """With `output: targets`, the model also keeps how often each string was a target."""
    pooling: Literal["auto", "mean", "head"] = "auto"
    """For a whole text: the encoder's own way, its tokens' mean, or the head of `transformers`."""

    @property
    def lets_encoder_pool(self) -> bool:
        """Tell whether a sentence encoder may pool a text in its own way."""
        return (self.context, self.pooling) == ("none", "auto")
