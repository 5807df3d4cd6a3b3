"""These records hold spans, examples, answers and predictions, for every kind of task."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field

from encoderlab.files import Record
from encoderlab.text.segmenters import unjoin_syllables

TARGET = "TARGET"  # the label of a span in a task that has no labels
Aspects = dict[str, str | None]  # the polarity of each aspect that a text speaks of

Probability = Annotated[float, AfterValidator(lambda value: round(float(value), 4))]
TEXTS_PER_CHUNK, CHARACTERS_PER_CHUNK = 2048, 200_000

IF_PRESENT = Field(exclude_if=lambda value: value is None)


class Span(Record):
    """A span is a labelled range of a text. Offsets count code points; the end is exclusive.

    Every span model is trained from such spans and scored on them, whatever its tokens.
    """

    start: int = Field(ge=0)
    end: int
    label: str = Field(min_length=1)
    absent: Annotated[str | None, IF_PRESENT] = None  # another system's words, past the text's end

    def of(self, text: str) -> str:
        return self.absent or text[self.start : self.end]


class Answer(Record):
    """An answer sets exactly one field, that of its task's kind. A kind may add its own field."""

    model_config = ConfigDict(extra="allow")

    spans: Annotated[list[Span] | None, IF_PRESENT] = None
    label: Annotated[str | None, IF_PRESENT] = None
    aspects: Annotated[Aspects | None, IF_PRESENT] = None

    @property
    def answer(self) -> dict[str, Any]:
        """Return the field that is set, under its name."""
        fields = {"spans": self.spans, "label": self.label, "aspects": self.aspects}
        return {k: v for k, v in (fields | (self.model_extra or {})).items() if v is not None}

    @property
    def label_names(self) -> list[str]:
        """Return each span's label, the one label, or each aspect with its polarity.

        An answer in a kind's own field counts under the name of that field.
        """
        if self.aspects is not None:
            return [
                f"{aspect}: {polarity}" if polarity else aspect
                for aspect, polarity in self.aspects.items()
            ]
        if self.label:
            return [self.label]
        return [span.label for span in self.spans or []] or list(self.model_extra or [])


class Prediction(Answer):
    """A prediction is a model's answer to one input."""

    confidence: Probability  # that all of it is right
    parts: list[Probability] = []  # the probability of each span or aspect
    truncated: bool = False  # the model saw only the start of the text


class Input(Record):
    """An input is the text, or the pair of texts, that a model is given."""

    text: str
    text_pair: Annotated[str | None, IF_PRESENT] = None
    segmented: Annotated[str | None, IF_PRESENT] = None  # the text with its words joined
    segmented_pair: Annotated[str | None, IF_PRESENT] = None

    @property
    def whole_text(self) -> str:
        return f"{self.text} {self.text_pair}" if self.text_pair else self.text

    def unjoined(self) -> Self:
        """Return a word-segmented input with plain texts, and the joined ones beside them."""
        pair = self.text_pair and unjoin_syllables(self.text_pair)
        joined = {"segmented": self.text, "segmented_pair": self.text_pair}
        return self.model_copy(
            update={"text": unjoin_syllables(self.text), "text_pair": pair, **joined}
        )


class _Identified(Record):
    id: str


class Example(Answer, Input, _Identified):
    """An example is an input with its gold answer, as it stands in train.jsonl."""

    model_config = Answer.model_config


class SavedPrediction(Answer, _Identified):
    """A saved prediction is one line of predictions.jsonl."""

    model_config = Answer.model_config

    confidence: Annotated[float | None, IF_PRESENT] = None  # a score has none

    @classmethod
    def of(cls, example: Example, prediction: Prediction) -> Self:
        return cls(id=example.id, confidence=prediction.confidence, **prediction.answer)


T = TypeVar("T", bound=Input)


def chunks(inputs: Iterable[T]) -> Iterator[list[T]]:
    """Yield the inputs in groups of bounded size, so that any number fits into memory."""
    chunk: list[T] = []
    size = 0
    for item in inputs:
        chunk.append(item)
        size += len(item.text) + len(item.text_pair or "")
        if len(chunk) == TEXTS_PER_CHUNK or size >= CHARACTERS_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
