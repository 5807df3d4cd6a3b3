"""Every span model is trained from character spans and scored on them, whatever its tokens."""

from pydantic import Field

from encoderlab.files import Record

TARGET = "TARGET"


class Span(Record):
    """A span is a labelled range of a text. Offsets count code points; the end is exclusive."""

    start: int = Field(ge=0)
    end: int
    label: str = Field(min_length=1)

    def of(self, text: str) -> str:
        return text[self.start : self.end]
