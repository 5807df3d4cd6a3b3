"""What all neural models share: an input layer, a context layer, and a saved form."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from encoderlab import files
from encoderlab.models import batching, contexts, devices, inputs
from encoderlab.models.cutting import (
    Cutter,
    CutText,
    Floats,
    Integers,
    Vocabulary,
    Window,
    sizes,
)
from encoderlab.models.description import Network
from encoderlab.plan.model_jobs import DESCRIPTION, WEIGHTS
from encoderlab.text import units
from encoderlab.text.examples import Answer, Question

POSITIONS_PER_PASS = 4096  # when predicting


class NeuralModel(nn.Module, ABC):
    """A kind of task adds its output layer, its targets, its loss and its decoding."""

    def __init__(self, description: Network, dropout: float = 0.0) -> None:
        super().__init__()
        self.description = description
        self._cutter, self.input = _input(description)
        self.dropout = nn.Dropout(dropout)
        self.context = contexts.context(description.layers, self.input.width, dropout)

    @abstractmethod
    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """Scores for each window, from (windows, units, width)."""

    @abstractmethod
    def targets(self, answer: Answer, text: CutText) -> list[Integers]:
        """What each window of the text should give."""

    @abstractmethod
    def cost(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood, summed over windows."""

    @abstractmethod
    def decode(self, texts: Sequence[CutText]) -> list[Answer]: ...

    def cut(self, questions: Sequence[Question]) -> list[CutText]:
        return [self._cutter(question) for question in questions]

    def forward(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """Scores, and the mask of real units."""
        mask = inputs.mask([len(window.anchors) for window in windows])
        return self.head(self.context(self.dropout(self.input(windows)), mask), mask), mask

    def loss(self, windows: Sequence[Window], targets: Sequence[Integers]) -> Tensor:
        with devices.autocast(self.description.precision):
            scores, mask = self(windows)
        return self.cost(scores, inputs.padded(targets), mask)

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        return self.decode(self.cut(questions))

    @torch.no_grad()
    def scores(self, windows: Sequence[Window]) -> dict[Window, Floats]:
        self.eval()
        self.input.prepare(windows)
        scores: dict[Window, Floats] = {}
        for group in batching.bounded(range(len(windows)), sizes(windows), POSITIONS_PER_PASS):
            batch = [windows[index] for index in group]
            scores.update(zip(batch, np.asarray(self(batch)[0].cpu()), strict=True))
        return scores

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().clone() for name, value in self.state_dict().items()}
        with files.replacing(folder / WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save(weights))
        self.description.write(folder / DESCRIPTION)

    def restore(self, folder: Path) -> None:
        self.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))


def _input(network: Network) -> tuple[Cutter, inputs.Input]:
    reading = network.reading
    if table := network.table:
        by_word = network.input == "vectors"
        segment = units.words_of(reading.language) if by_word else units.characters
        fixed = len(table.entries) + 1 - table.learned
        cutter = Cutter(Vocabulary(segment, table.entries), reading)
        return cutter, inputs.Table(table.learned, fixed, table.width)
    from encoderlab.models.transformer import Transformer  # transformers is slow to import

    assert network.checkpoint
    transformer = Transformer(network.checkpoint, reading)
    if network.layers.frozen:
        return transformer.cutter, inputs.Frozen(transformer, network.precision)
    return transformer.cutter, inputs.Tuned(transformer)
