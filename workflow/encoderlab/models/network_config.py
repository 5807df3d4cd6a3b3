"""Define what the model.json of a saved neural network holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import InputType, Layers, Precision
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.framing import Framing
from encoderlab.files import Record
from encoderlab.models.base import PAIR, QUESTION, TEXT, TOKENS, ModelConfig
from encoderlab.models.familiarity import Familiarity
from encoderlab.models.label_set import LabelSet
from encoderlab.text.examples import IF_PRESENT
from encoderlab.text.wording import counted

MIN_CHARACTER_COUNT = 2  # rarer ones stay unknown, which is how the unknown vector gets trained
LONGEST_TARGET = 32  # in units, with `output: targets` or `output: spans`


class EmbeddingShape(Record):
    entries: list[str]
    learned: int  # rows, that of the unknown entry included
    width: int


class GazetteerEntry(Record):
    units: list[str]
    texts: int  # that mention it
    hits: dict[str, int]  # texts in which it is a target, by label


class TargetStatistics(Record):
    """The span ranker keeps these counts of the training split's targets."""

    longest: int  # in units
    sizes: list[int]  # texts with no target, with one, and with several
    names: list[GazetteerEntry] = []  # in the order of their keys


class ScoreScale(Record):
    """A regressor learns standardised scores, so that one learning rate suits any unit."""

    mean: float
    deviation: float
    pairs: bool = False  # every training example had a second text


class AnswerStatistics(Record):
    """A model for questions keeps these facts about the training split's answers."""

    longest: int  # in characters; no longer answer is given
    may_be_absent: bool  # some questions had no answer


class OnnxLayout(Record):
    """An export for ONNX Runtime has these facts, which torch would take from other files."""

    token_level: bool
    framing: Framing | None = None  # of its transformer
    document_framing: Annotated[Framing | None, IF_PRESENT] = None  # The other is then for queries.
    between: list[int] = []  # the ids that part the texts of a pair
    needs_transformers: bool = False  # for a tokenizer that has no tokenizer.json


class NetworkConfig(ModelConfig):
    """This config describes a network. A kind of task may add fields for its output layer."""

    model_config = ConfigDict(extra="allow")

    CHOSEN_ON_DEV = ("sharpness",)

    input: InputType
    table: EmbeddingShape | None = None
    checkpoint: EncoderFiles | None = None
    conventions: Conventions = Conventions()
    precision: Precision = "auto"
    reading: InputSettings
    layers: Layers
    labels: list[str] = []  # of spans or of tokens
    by_character: Annotated[bool | None, IF_PRESENT] = None  # set if it tags given tokens
    scale: Annotated[ScoreScale | None, IF_PRESENT] = None
    answers: Annotated[AnswerStatistics | None, IF_PRESENT] = None
    targets: TargetStatistics | None = None
    longest_span: Annotated[int | None, IF_PRESENT] = None  # in units, with `output: spans`
    familiarity: Annotated[Familiarity | None, IF_PRESENT] = None
    choices: LabelSet | None = None
    depth: Annotated[int | None, IF_PRESENT] = None  # if only its encoder's first layers are used
    own_head: bool = False  # the encoder classifies as it does in transformers
    probe: bool = False  # its linear head reads one vector of unit length for each text
    sharpness: float = 1  # the logits are multiplied by it, to calibrate confidences
    # It is an export, whose encoder is in its folder or, in an ensemble, in another member's.
    bundled: bool = False
    onnx: Annotated[OnnxLayout | None, IF_PRESENT] = None
    # With the width of cached features, a frozen encoder is not loaded. It is not saved.
    feature_width: Annotated[int | None, Field(exclude=True)] = None

    @classmethod
    def of(cls, stored: dict[str, Any], folder: Path, project: Path = Path()) -> Self:
        """Read a model.json of any format. `project` is the folder that it was trained in."""
        if stored["format"] == 1 and not stored["layers"]["frozen"]:
            stored = stored | {"precision": "fp32"}  # in which it was tested
        if stored.get("bundled"):
            own = Path(os.path.normpath(folder / stored["checkpoint"]["folder"]))
            stored = stored | {"checkpoint": stored["checkpoint"] | {"folder": own}}
        elif stored.get("checkpoint"):
            stored = stored | {"checkpoint": EncoderFiles(**stored["checkpoint"]).under(project)}
        return cls(**stored)

    def adapted_to(self, reading: InputSettings, checkpoint: EncoderFiles | None) -> Self:
        """Return this config with the language of `reading`, and its encoder's present folder."""
        changes: dict[str, object] = {"reading": self.reading.in_language_of(reading)}
        if checkpoint and checkpoint.folder:
            changes["checkpoint"] = checkpoint
        return self.model_copy(update=changes)

    @property
    def roles(self) -> tuple[str, ...]:
        if self.answers:
            return QUESTION
        if self.by_character is not None:
            return TOKENS
        return PAIR if (own := self.choices or self.scale) and own.pairs else TEXT

    @property
    def reads_features(self) -> bool:
        """Tell whether its layers read what a frozen transformer gives for each window."""
        is_pooled = self.probe or self.searches
        return self.input == "transformer" and self.layers.frozen and not is_pooled

    @property
    def searches(self) -> bool:
        return self.conventions.searches

    @property
    def outputs(self) -> int:
        """Return the width of the output layer, if the model answers for a whole text."""
        return self.choices.outputs if self.choices else 1

    def text_format(self) -> tuple[str, bool]:
        return self.reading.language, self.reading.segmented

    def summary(self) -> str:
        layers, encoder = self.layers, self.checkpoint
        source = "Learned characters" if self.input == "characters" else "Word vectors"
        if encoder:
            name = f"{encoder.hub} at {encoder.revision}" if encoder.hub else "A local encoder"
            name += "" if self.depth is None else f", cut to {counted(self.depth, 'layer')}"
            source = f"{name}, {'frozen' if layers.frozen else 'tuned'},"
        if self.searches:
            return f"{source} which ranks documents by one vector for each, and one for the query."
        context = "" if layers.context == "none" else f"a {layers.context} layer and "
        answers = ", ".join(self.choices.names if self.choices else self.labels)
        answers = "scores" if self.scale else "parts of a passage" if self.answers else answers
        text = f"{source} under {context}a {layers.output} output."
        return f"{text} Its answers: {answers}." if answers else text

    def disclosures(self) -> Iterator[str]:
        if self.table and self.input == "characters":
            count = len(self.table.entries)
            yield f"It lists {count:,} characters that occur at least twice in the training texts."
        elif self.table:
            count = len(self.table.entries)
            yield f"It lists {count:,} words of the corpora behind its word vectors."
        if self.checkpoint and self.checkpoint.built:
            yield "Its tokenizer may list words of the corpora that it was built from."
        if self.targets and self.targets.names:
            yield f"It lists all {len(self.targets.names):,} targets of the training texts."
        if self.familiarity:
            yield "It holds the mean vectors of groups of at least three training texts."
        if self.searches:
            yield "An export holds no document, so give it some with --documents."
        names = "the labels' names and " if self.choices or self.labels else ""
        yield f"It holds {names}no whole text, though weights can memorise some."
