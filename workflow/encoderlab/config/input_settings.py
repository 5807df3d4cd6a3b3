"""These settings say how a model is given its texts. Saved models and job hashes hold them."""

from operator import not_
from typing import Annotated

from pydantic import Field

from encoderlab.config.schema import Overflow, SegmenterName
from encoderlab.files import Record

WINDOW_WITHOUT_SEQ_LEN = 1000  # bounds the memory of a model that has no length of its own


class InputSettings(Record):
    language: str
    kind: str = "spans"
    segmenter: SegmenterName | None = None
    seq_len: int | None = None
    overflow: Overflow = "windows"
    segmented: bool = False  # texts come with their words joined
    prompt: str | None = None  # instead of the encoder's own
    whole_text: bool = False  # a classifier reads a long text in windows, not only its start
    syllables: bool = False  # a Korean span may end inside a word, before a particle
    # Whether each window starts with the example's question.
    questions: Annotated[bool, Field(exclude_if=not_)] = False
    # Whether a token's vector is the mean over the upper half of the layers, and not the last's.
    upper_layers: Annotated[bool, Field(exclude_if=not_)] = False

    def in_language_of(self, other: "InputSettings") -> "InputSettings":
        """Return these settings for texts that are split into units as `other` splits them."""
        return self.model_copy(update={"language": other.language, "syllables": other.syllables})

    @property
    def keeps_words(self) -> bool:
        """Tell whether the text is already word-segmented, so the segmenter is skipped."""
        return self.segmented and self.segmenter is not None

    @property
    def window(self) -> int:
        return self.seq_len or WINDOW_WITHOUT_SEQ_LEN
