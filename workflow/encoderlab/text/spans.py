"""Character spans: the one truth that every model is trained from and scored on."""

from pydantic import Field

from encoderlab.files import Record

TARGET = "TARGET"


class Span(Record):
    """Offsets count code points; the end is exclusive."""

    start: int = Field(ge=0)
    end: int
    label: str = Field(min_length=1)

    def of(self, text: str) -> str:
        return text[self.start : self.end]
