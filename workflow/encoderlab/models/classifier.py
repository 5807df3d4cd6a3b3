"""Labels and aspects: a softmax for each choice, over the mean of a text's states."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.models.cutting import CutText, Integers, windows_of
from encoderlab.models.description import Network
from encoderlab.models.neural import NeuralModel
from encoderlab.text.examples import Answer


class Classifier(NeuralModel):
    _impossible: Tensor

    def __init__(self, description: Network, dropout: float = 0.0) -> None:
        super().__init__(description, dropout)
        assert description.choices
        self.choices, sizes = description.choices, description.choices.sizes
        self.output = nn.Linear(self.context.width, len(sizes) * max(sizes))
        impossible = torch.arange(max(sizes)) >= torch.tensor(sizes)[:, None]
        self.register_buffer("_impossible", impossible, persistent=False)

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """(windows, choices, options)"""
        mean = (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        scores: Tensor = self.output(mean).float().unflatten(1, self._impossible.shape)
        return scores.masked_fill(self._impossible, -torch.inf)

    def targets(self, answer: Answer, text: CutText) -> list[Integers]:
        return [np.array(self.choices.encode(answer), np.int64)]

    def cost(self, scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores.flatten(0, 1), targets.flatten(), reduction="sum")

    def decode(self, texts: Sequence[CutText]) -> list[Answer]:
        scores = self.scores(windows := windows_of(texts))
        return [self.choices.decode(scores[window].argmax(1).tolist()) for window in windows]
