"""The classifier has one softmax over a task's labels, or one for each of its aspects."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.models.calibration import best_sharpness
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn.devices import Device
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.windowing import Integers, WindowedText
from encoderlab.text.examples import Answer, Prediction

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
        return outputs.view(-1, *self._impossible.shape).masked_fill(self._impossible, -torch.inf)

    def soften(self) -> None:
        """Give the labels' rows a mean length that grows with the logarithm of their number."""
        if self.choices.labels and (length := float(self.output.weight.data.norm(dim=1).mean())):
            self._scale(self.output, SOFT_LENGTH * math.log(len(self.choices.labels)) / length)

    def encode(self, answer: Answer) -> Integers:
        return np.array(self.choices.encode(answer), np.int64)

    def text_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores.flatten(0, 1), gold.flatten(), reduction="sum")

    def decode(self, texts: Sequence[WindowedText]) -> list[Prediction]:
        return list(map(self.choices.decode, self.description.sharpness * self.text_logits(texts)))

    def calibrate(self, texts: Sequence[WindowedText], answers: Sequence[Answer]) -> bool:
        logits = self.text_logits(texts)
        behind = logits - logits.max(2, keepdims=True)
        pairs = zip(map(self.choices.decode, logits), answers, strict=True)
        sharpness = best_sharpness(
            lambda factor: 1 / np.exp(factor * behind).sum(2).prod(1),
            np.array([found.answer == gold.answer for found, gold in pairs]),
        )
        self.description = self.description.model_copy(update={"sharpness": sharpness})
        return True
