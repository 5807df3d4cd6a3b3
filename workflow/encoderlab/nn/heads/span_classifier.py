"""The span classifier gives a label, or none, to every span of up to some length.

It reads a span's first, last and mean unit, and its two neighbours. With few sentences that is
easier to learn than a tag for each unit.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, pad

from encoderlab.encoders.batching import pad_batch
from encoderlab.encoders.windowing import Integers, WindowedText, windows_of
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn.devices import Device
from encoderlab.nn.network import Network
from encoderlab.text.examples import Answer
from encoderlab.text.tags import TagSet

WIDTH = 128  # of a span's own vector
FIRST_BIAS = 5.0  # of no label, which nearly all spans have
WINDOWS_MEASURED = 200
_IMPOSSIBLE, _IGNORED = -1e4, -100


class SpanClassifier(Network):
    TOKEN_LEVEL = True
    centre: Tensor
    spread: Tensor

    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        # A frozen encoder's values lie far from zero, so they are standardised before any dropout.
        self._is_bare = description.reads_features and description.layers.context == "none"
        super().__init__(description, device, 0.0 if self._is_bare else dropout)
        assert description.longest_span
        self._longest, self._tags = description.longest_span, TagSet(description.labels)
        self.register_buffer("centre", torch.zeros(self.context.width))
        self.register_buffer("spread", torch.ones(self.context.width))
        self.own_dropout = nn.Dropout(dropout if self._is_bare else 0.0)
        self.parts = nn.Linear(self.context.width, 5 * WIDTH)
        self.lengths = nn.Parameter(torch.zeros(self._longest, WIDTH))
        self.output = nn.Linear(WIDTH, 1 + len(description.labels))
        self.output.bias.data[0] = FIRST_BIAS

    @property
    def widest(self) -> int:
        return max(super().widest, 3 * self._longest * WIDTH)

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """Score each span, by its first unit and length: (windows, units, lengths, 1 + labels)."""
        vectors = self.own_dropout((states.float() - self.centre) / self.spread)
        first, last, inside, before, after = (self.parts(vectors) * mask[..., None]).chunk(5, 2)
        opening = first + pad(before, (0, 0, 1, 0))[:, :-1]
        closing = last + pad(after, (0, 0, 0, 1))[:, 1:]
        sizes = torch.arange(1, self._longest + 1, device=states.device)[:, None]
        means = self._following(inside).cumsum(2) / sizes
        spans = opening[:, :, None] + self._following(closing) + means + self.lengths
        scores: Tensor = self.output(gelu(spans)).float()
        is_cut = 1 - self._following(mask[..., None].float())
        return torch.cat([scores[..., :1], scores[..., 1:] + _IMPOSSIBLE * is_cut], 3)

    def _following(self, values: Tensor) -> Tensor:
        """Return each unit's values and those of the next: (windows, units, lengths, width)."""
        padded = pad(values, (0, 0, 0, self._longest))
        return torch.stack([padded[:, x : x - self._longest] for x in range(self._longest)], 2)

    def targets(self, answers: Sequence[Answer], texts: Sequence[WindowedText]) -> list[Integers]:
        windows = windows_of(texts)
        sample = windows[:: len(windows) // WINDOWS_MEASURED + 1] if self._is_bare else []
        if rows := [x.features[x.anchors] for x in sample if x.features is not None]:
            values = np.concatenate(rows).astype(np.float32)
            self.centre.copy_(torch.from_numpy(values.mean(0)))
            self.spread.copy_(torch.from_numpy(values.std(0).clip(min=1e-3)))
        return super().targets(answers, texts)

    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """Return each span's label, counted from 1, in the shape (units, lengths)."""
        whole = np.zeros((len(text.units), self._longest), np.int64)
        for first, stop, label in self._tags.runs(
            self._tags.encode(text.units, answer.spans or [])
        ):
            if stop - first <= self._longest:
                whole[first, stop - first - 1] = 1 + self.description.labels.index(label)
        return [whole[window.first : window.first + len(window.anchors)] for window in text.windows]

    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        gold = pad_batch(targets)
        ends = np.add.outer(np.arange(gold.shape[1]), np.arange(self._longest))
        gold[ends >= np.array(list(map(len, targets)))[:, None, None]] = _IGNORED
        return cross_entropy(scores.flatten(0, 2), self.device.send(gold.ravel()), reduction="sum")
