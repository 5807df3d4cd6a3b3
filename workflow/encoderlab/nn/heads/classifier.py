"""The classifier has one softmax over a task's labels, or one for each of its aspects."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.encoders.batching import pad_batch
from encoderlab.encoders.windowing import Floats, Integers
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn.devices import Device
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.text.examples import Answer, TaughtExample

SOFT_LENGTH = 2


class Classifier(TextNetwork):
    _impossible: Tensor

    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__(description, device, dropout)
        assert description.choices
        self.choices, options = description.choices, description.choices.sizes
        impossible = torch.arange(max(options)) >= torch.tensor(options)[:, None]
        self.register_buffer("_impossible", impossible, persistent=False)

    def shaped(self, outputs: Tensor) -> Tensor:
        """Return logits of shape (windows, choices, options)."""
        return outputs.reshape(-1, *self._impossible.shape).masked_fill(
            self._impossible, -torch.inf
        )

    def soften(self) -> None:
        """Give the labels' rows a mean length that grows with the logarithm of their number."""
        if self.choices.labels and (length := float(self.output.weight.data.norm(dim=1).mean())):
            self._scale(self.output, SOFT_LENGTH * math.log(len(self.choices.labels)) / length)

    def encode(self, answer: Answer) -> Integers | Floats:
        """Return the option of each choice or, from a teacher, each option's probability."""
        if not (isinstance(answer, TaughtExample) and answer.probabilities):
            return np.array(self.choices.encode(answer), np.int64)
        shares = np.array(answer.probabilities, np.float32)
        return pad_batch(np.split(shares, np.cumsum(self.choices.sizes)[:-1]))

    def text_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        if gold.is_floating_point():
            return -(gold * scores.log_softmax(2).masked_fill(self._impossible, 0)).sum()
        return nn.functional.cross_entropy(scores.flatten(0, 1), gold.flatten(), reduction="sum")
