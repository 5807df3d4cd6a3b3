"""Opening a saved model of any kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from encoderlab.models import description
from encoderlab.models.lookup import LookupTagger
from encoderlab.text.spans import Span


class SpanModel(Protocol):
    def spans(self, texts: Sequence[str]) -> list[list[Span]]: ...


def open_model(folder: Path) -> SpanModel:
    described = description.read(folder)
    if isinstance(described, description.Lookup):
        return LookupTagger(described)
    from encoderlab.models.tagger import Tagger  # the baseline needs no torch

    return Tagger.load(described, folder)
