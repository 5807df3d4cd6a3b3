"""Building a model from its description, and opening a saved one of any kind.

Imports are late, so that each model loads only its own libraries.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from encoderlab.models import description
from encoderlab.models.lookup import LookupTagger
from encoderlab.text.examples import Answer, Question

if TYPE_CHECKING:
    from encoderlab.models.neural import NeuralModel


class Model(Protocol):
    def answers(self, questions: Sequence[Question]) -> list[Answer]: ...


def untrained(network: description.Network, dropout: float = 0.0) -> "NeuralModel":
    from encoderlab.models import classifier, devices, tagger

    kind = tagger.Tagger if network.reading.kind == "spans" else classifier.Classifier
    return kind(network, dropout).to(devices.device())


def open_network(network: description.Network, folder: Path) -> "NeuralModel":
    model = untrained(network)
    model.restore(folder)
    return model


def open_model(folder: Path) -> Model:
    described = description.read(folder)
    if isinstance(described, description.Lookup):
        return LookupTagger(described)
    if isinstance(described, description.Tfidf):
        from encoderlab.models.tfidf import TfidfClassifier

        return TfidfClassifier(described, folder)
    return open_network(described, folder)
