"""Building a model from its description, and opening a saved one of any kind.

Imports are late, so that each model loads only its own libraries.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from encoderlab import memory
from encoderlab.models import configs
from encoderlab.models.lookup import LookupTagger
from encoderlab.text.examples import Input, Prediction, chunks

if TYPE_CHECKING:
    from encoderlab.nn.network import Network

FEW_CHARACTERS = 10_000  # as in a request that is soon followed by the next


class FittedModel(Protocol):
    @property
    def description(self) -> configs.ModelConfig: ...

    def answers(self, questions: Sequence[Input]) -> list[Prediction]: ...


def answer_all(model: FittedModel, questions: Iterable[Input]) -> Iterator[Prediction]:
    """The one way in which both the test and a user's texts are answered."""
    for chunk in chunks(questions):
        yield from model.answers(chunk)
        if sum(len(question.text) for question in chunk) > FEW_CHARACTERS:
            memory.release()  # or the heap creeps up over a long file


def untrained(
    network: configs.NetworkConfig, dropout: float = 0.0, device: str | None = None
) -> "Network":
    """The weights are drawn on the CPU, so that a seed gives the same ones on any device."""
    from encoderlab.nn import classifier, devices, tagger
    from encoderlab.nn.span_ranker import ranker

    for_spans = ranker.SpanRanker if network.layers.output == "targets" else tagger.Tagger
    kind = for_spans if network.reading.kind == "spans" else classifier.Classifier
    found = devices.find(device)
    return kind(network, found, dropout).to(found.place)


def open_model(folder: Path, project: Path = Path(), device: str | None = None) -> FittedModel:
    """`project` is the working directory in which the model was trained.

    A baseline runs on the CPU, whatever the device.
    """
    described = configs.read(folder)
    if isinstance(described, configs.LookupConfig):
        return LookupTagger(described)
    if isinstance(described, configs.TfidfConfig):
        from encoderlab.models.tfidf import TfidfClassifier

        return TfidfClassifier(described, folder)
    if described.checkpoint and not described.bundled:
        described = described.model_copy(update={"checkpoint": described.checkpoint.under(project)})
    model = untrained(described, device=device)
    model.restore(folder)
    return model
