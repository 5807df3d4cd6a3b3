"""These records hold spans, examples, answers and predictions, for every kind of task."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import not_
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field

from encoderlab.files import Record
from encoderlab.text.segmenters import unjoin_syllables

TARGET = "TARGET"  # the label of a span in a task that has no labels
NO_LABEL = "(no label)"  # among several labels, for another system's answers that are none
UNSEEN_TAG = ""  # of a token that the model did not see, which is always wrong
Aspects = dict[str, str | None]  # the polarity of each aspect that a text speaks of

Probability = Annotated[float, AfterValidator(lambda value: round(float(value), 4))]
Option = tuple[Any, ...]  # a possible part of an answer, such as a span's start, end and label
Ballot = dict[Option, float]  # the probability of each option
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

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Excerpt(Record):
    """An excerpt is the range of a passage that answers a question."""

    start: int = Field(ge=0)
    end: int
    text: Annotated[str | None, IF_PRESENT] = None  # of an answer that is not in the passage

    def of(self, passage: str) -> str:
        return passage[self.start : self.end] if self.text is None else self.text


class Answer(Record):
    """An answer sets exactly one field, that of its task's kind. A kind may add its own field."""

    model_config = ConfigDict(extra="allow")

    spans: Annotated[list[Span] | None, IF_PRESENT] = None
    label: Annotated[str | None, IF_PRESENT] = None
    aspects: Annotated[Aspects | None, IF_PRESENT] = None
    labels: Annotated[list[str] | None, IF_PRESENT] = None  # any number, in alphabetical order
    score: Annotated[float | None, IF_PRESENT] = None
    tags: Annotated[list[str] | None, IF_PRESENT] = None  # one for each token
    answers: Annotated[list[Excerpt] | None, IF_PRESENT] = None  # each is right; empty if none is
    # Each document's id, with its grade or, in a model's ranking, its score.
    documents: Annotated[dict[str, int | float] | None, IF_PRESENT] = None

    @property
    def answer(self) -> dict[str, Any]:
        """Return the field that is set, under its name."""
        fields = {name: getattr(self, name) for name in Answer.model_fields}
        return {k: v for k, v in (fields | (self.model_extra or {})).items() if v is not None}

    @property
    def label_names(self) -> list[str]:
        """Return the labels or tags, each span's label, or each aspect with its polarity.

        Any other answer, such as a score, counts under the name of its field.
        """
        if self.aspects is not None:
            return [
                f"{aspect}: {polarity}" if polarity else aspect
                for aspect, polarity in self.aspects.items()
            ]
        if self.label is not None:
            return [self.label] if self.label else []
        if self.spans is not None:
            return [span.label for span in self.spans]
        if self.answers is not None:
            return ["answered" if self.answers else "unanswerable"]
        listed = self.tags if self.labels is None else self.labels
        return list(self.answer if listed is None else listed)


class Prediction(Answer):
    """A prediction is a model's answer to one input."""

    confidence: Annotated[Probability | None, IF_PRESENT] = None  # that all of it is right
    parts: list[Probability] = Field(default_factory=list)  # of each span, aspect, label or tag
    probabilities: list[float] = Field(default_factory=list)  # of the model's classes or labels
    marginals: Ballot = Field(default_factory=dict, exclude=True)  # of runners-up too, for voting
    familiar: Annotated[bool | None, IF_PRESENT] = None  # its text is like those it learned from
    truncated: bool = False  # the model saw only the start of the text

    def with_marginals(self, marginals: Ballot) -> Self:
        return self.model_copy(update={"marginals": marginals})


class Input(Record):
    """An input is what a model is given: a text, and any second text, question or tokens."""

    text: str
    text_pair: Annotated[str | None, IF_PRESENT] = None
    segmented: Annotated[str | None, IF_PRESENT] = None  # the text with its words joined
    segmented_pair: Annotated[str | None, IF_PRESENT] = None
    question: Annotated[str | None, IF_PRESENT] = None  # on the text
    tokens: Annotated[list[str] | None, IF_PRESENT] = None  # the text is these, joined

    @classmethod
    def of_tokens(cls, tokens: list[str], is_unspaced: bool) -> Self:
        return cls(text=("" if is_unspaced or " " in tokens else " ").join(tokens), tokens=tokens)

    @property
    def second_text(self) -> str | None:
        return self.text_pair or self.question

    @property
    def whole_text(self) -> str:
        return f"{self.text} {self.second_text}" if self.second_text else self.text

    @property
    def token_gap(self) -> str:
        """Return what stands between the tokens in the text: a space or nothing."""
        return " " if len(self.text) > sum(map(len, self.tokens or [])) else ""

    def token_ranges(self) -> list[tuple[int, int]]:
        """Return where each token starts and ends in the text."""
        tokens, gap = self.tokens or [], len(self.token_gap)
        starts = accumulate((len(token) + gap for token in tokens), initial=0)
        return [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]

    def as_input(self) -> "Input":
        """Return it without any id, answer or placement."""
        return Input(**{name: getattr(self, name) for name in Input.model_fields})

    def unjoined(self) -> Self:
        """Return a word-segmented input with plain texts, and the joined ones beside them."""
        joined = {"segmented": self.text, "segmented_pair": self.second_text}
        texts = {name: getattr(self, name) for name in ("text", "text_pair", "question")}
        plain = {name: text and unjoin_syllables(text) for name, text in texts.items()}
        return self.model_copy(update=plain | joined)


class _Identified(Record):
    id: str


class Example(Answer, Input, _Identified):
    """An example is an input with its gold answer, as it stands in train.jsonl."""

    model_config = Answer.model_config


class TaughtExample(Example):
    """A student learns a teacher's probabilities, if there are any, instead of the answer."""

    probabilities: list[float] = []


class SavedPrediction(Answer, _Identified):
    """A saved prediction is one line of predictions.jsonl."""

    model_config = Answer.model_config

    confidence: Annotated[float | None, IF_PRESENT] = None  # a score has none
    parts: Annotated[list[float], Field(exclude_if=not_)] = []  # the confidence in each span
    familiar: Annotated[bool | None, IF_PRESENT] = None

    @classmethod
    def of(cls, example: Example, prediction: Prediction) -> Self:
        own: dict[str, Any] = {"confidence": prediction.confidence, "familiar": prediction.familiar}
        parts = prediction.parts if prediction.spans else []
        return cls(id=example.id, parts=parts, **own | prediction.answer)


T = TypeVar("T", bound=Input)


def chunks(inputs: Iterable[T], size_factor: int = 1) -> Iterator[list[T]]:
    """Yield the inputs in groups of bounded size, so that any number fits into memory.

    `size_factor` multiplies the characters that a group may have.
    """
    chunk: list[T] = []
    size = 0
    for item in inputs:
        chunk.append(item)
        size += len(item.text) + len(item.second_text or "")
        if len(chunk) == TEXTS_PER_CHUNK or size >= size_factor * CHARACTERS_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
