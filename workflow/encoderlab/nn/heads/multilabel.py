"""The multi-label classifier has a sigmoid for each label, and thresholds that dev chooses."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.encoders.windowing import Floats, Integers, WindowedText
from encoderlab.models import thresholds
from encoderlab.models.base import DevChoices
from encoderlab.models.decoding.base import Logits
from encoderlab.models.decoding.whole_texts import text_logits
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn.devices import Device
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.text.examples import Answer, TaughtExample


class MultilabelClassifier(TextNetwork):
    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__(description, device, dropout)
        assert description.choices
        self.labels = description.choices.labels
        # As a parameter, they are kept and restored with the weights of their epoch.
        self.thresholds = nn.Parameter(torch.zeros(len(self.labels)), requires_grad=False)

    def encode(self, answer: Answer) -> Floats:
        if isinstance(answer, TaughtExample) and answer.probabilities:
            return np.array(answer.probabilities, np.float32)
        return np.array(thresholds.indicators([answer], self.labels)[0], np.float32)

    @torch.no_grad()
    def start_from(self, targets: Sequence[Integers]) -> None:
        """Start each label at its frequency, or the first epochs would only learn that."""
        rows = [row for row in targets if len(row)]
        shares = (np.sum(rows, 0) + 0.5) / (len(rows) + 1)
        if self.last_layer.bias is not None:
            self.last_layer.bias.copy_(self.device.send(np.log(shares / (1 - shares))))

    def text_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(scores, gold, reduction="sum")

    def choose_thresholds(
        self, texts: Sequence[WindowedText], logits: Logits, answers: Sequence[Answer], metric: str
    ) -> None:
        gold = thresholds.indicators(answers, self.labels)
        chosen = thresholds.choose(text_logits(texts, logits), gold, metric == "micro_f1")
        self.thresholds.copy_(self.device.send(chosen.astype(np.float32)))

    def probability_thresholds(self) -> dict[str, float]:
        levels = (self.description.sharpness * self.thresholds).sigmoid().tolist()
        return dict(zip(self.labels, levels, strict=True))

    def dev_choices(self) -> DevChoices:
        return super().dev_choices() | thresholds.as_choices(self.labels, self.thresholds.tolist())

    def adopt(self, choices: DevChoices) -> None:
        super().adopt(choices)
        self.thresholds.copy_(torch.tensor(thresholds.from_choices(self.labels, choices)))
