"""Examples and answers, for every kind of task."""

from typing import Annotated

from pydantic import Field

from encoderlab.files import Record
from encoderlab.text.spans import Span

Aspects = dict[str, str | None]  # the polarity of each aspect that a text speaks of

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


class Question(Record):
    text: str
    text_pair: Annotated[str | None, _IF_PRESENT] = None


class _Identified(Record):
    id: str


class Example(Answer, Question, _Identified):
    pass


class Prediction(Answer, _Identified):
    pass
