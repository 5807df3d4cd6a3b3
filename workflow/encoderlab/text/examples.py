"""Examples and answers, for every kind of task."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, Field

from encoderlab.files import Record
from encoderlab.text.segmented import spaced
from encoderlab.text.spans import Span

Aspects = dict[str, str | None]  # the polarity of each aspect that a text speaks of

Probability = Annotated[float, AfterValidator(lambda value: round(float(value), 4))]
TEXTS_PER_CHUNK, CHARACTERS_PER_CHUNK = 2048, 200_000

_IF_PRESENT = Field(exclude_if=lambda value: value is None)


class Answer(Record):
    """Exactly one field is set: that of the task's kind."""

    spans: Annotated[list[Span] | None, _IF_PRESENT] = None
    label: Annotated[str | None, _IF_PRESENT] = None
    aspects: Annotated[Aspects | None, _IF_PRESENT] = None

    @property
    def labels(self) -> list[str]:
        """The label of each span, the one label, or each aspect with its polarity."""
        if self.aspects is not None:
            return [
                f"{aspect}: {polarity}" if polarity else aspect
                for aspect, polarity in self.aspects.items()
            ]
        return [self.label] if self.label else [span.label for span in self.spans or []]


class Prediction(Answer):
    """A model's answer."""

    confidence: Probability  # that all of it is right
    parts: list[Probability] = []  # that each span or aspect is
    truncated: bool = False  # the model saw only the start of the text


class Input(Record):
    text: str
    text_pair: Annotated[str | None, _IF_PRESENT] = None
    segmented: Annotated[str | None, _IF_PRESENT] = None  # the text with its words joined
    segmented_pair: Annotated[str | None, _IF_PRESENT] = None

    @property
    def whole_text(self) -> str:
        return f"{self.text} {self.text_pair}" if self.text_pair else self.text

    def unjoined(self) -> Self:
        """Of a question that came word-segmented."""
        pair = self.text_pair and spaced(self.text_pair)
        joined = {"segmented": self.text, "segmented_pair": self.text_pair}
        return self.model_copy(update={"text": spaced(self.text), "text_pair": pair, **joined})


class _Identified(Record):
    id: str


class Example(Answer, Input, _Identified):
    pass


class SavedPrediction(Answer, _Identified):
    confidence: float

    @classmethod
    def of(cls, example: Example, guess: Prediction) -> Self:
        return cls(id=example.id, **{k: v for k, v in guess if k in cls.model_fields})


Q = TypeVar("Q", bound=Input)


def chunks(questions: Iterable[Q]) -> Iterator[list[Q]]:
    """The groups in which any number of texts is answered, so that memory stays bounded."""
    chunk: list[Q] = []
    size = 0
    for question in questions:
        chunk.append(question)
        size += len(question.text) + len(question.text_pair or "")
        if len(chunk) == TEXTS_PER_CHUNK or size >= CHARACTERS_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
