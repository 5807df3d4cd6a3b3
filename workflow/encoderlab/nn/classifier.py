"""Labels and aspects: a softmax for each choice.

It reads the mean of a text's states or a sentence encoder's vector, unless the encoder brings a
head of its own. A long text's score for an option is the log of the summed weights that its windows
give it, so one window can decide.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.config.schema import Precision
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn import batching
from encoderlab.nn.devices import Device
from encoderlab.nn.network import Network
from encoderlab.nn.windowing import Integers, Window, WindowedText, sizes
from encoderlab.text.examples import Answer, Prediction

CONTINUED = -1  # the target of each window but a text's first
_NEVER = -1e4  # for minus infinity, whose sum over windows has no gradient


class Classifier(Network):
    _impossible: Tensor

    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__(description, device, 0.0 if description.own_head else dropout)
        assert description.choices
        self.choices, options = description.choices, description.choices.sizes
        if not description.own_head:
            self.output = nn.Linear(self.context.width, self.choices.outputs)
        # At unit length, a vector's values would be too small for the layer to learn from in time.
        sentence = description.conventions.sentence
        self._gain = self.context.width**0.5 if sentence and sentence.normalised else 1.0
        impossible = torch.arange(max(options)) >= torch.tensor(options)[:, None]
        self.register_buffer("_impossible", impossible, persistent=False)

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        """(windows, choices, options)"""
        if not self.description.own_head:
            mean = (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            states = self.output(self._gain * mean)
        scores = states.float().view(-1, *self._impossible.shape)
        return scores.masked_fill(self._impossible, -torch.inf)

    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """Return the answer for a text's first window, and CONTINUED for each later one."""
        first = np.array(self.choices.encode(answer), np.int64)
        return [first, *[np.full_like(first, CONTINUED)] * (len(text.windows) - 1)]

    def examples(self, windows: Sequence[Window]) -> list[range]:
        starts = [at for at, window in enumerate(windows) if not window.first]
        return list(starmap(range, pairwise([*starts, len(windows)])))

    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        starts = [at for at, row in enumerate(targets) if row[0] != CONTINUED]
        if len(starts) < len(targets):
            texts = scores.clamp(min=_NEVER).split(np.diff([*starts, len(targets)]).tolist())  # type: ignore[no-untyped-call]
            scores = torch.stack([windows.logsumexp(0) for windows in texts])
        gold = self.device.send(np.concatenate([targets[at] for at in starts]))
        return nn.functional.cross_entropy(scores.flatten(0, 1), gold, reduction="sum")

    def losses(
        self,
        windows: Sequence[Window],
        targets: Sequence[Integers],
        precision: Precision,
        positions: int,
    ) -> Iterator[tuple[Tensor, bool]]:
        """A text that is too long for one pass is scored first, and then learns piece by piece.

        Each piece gives the whole text's loss, with a gradient for its own windows alone.
        """
        pieces = batching.split_evenly(list(windows), positions // max(sizes(windows)))
        if len(pieces) == 1 or len(self.examples(windows)) > 1:
            yield from super().losses(windows, targets, precision, positions)
            return
        with torch.no_grad():
            known = [self.training_scores(piece, precision)[0] for piece in pieces]
        for at, piece in enumerate(pieces):
            own, mask = self.training_scores(piece, precision)
            yield self.loss(torch.cat([*known[:at], own, *known[at + 1 :]]), targets, mask), not at

    def decode(self, texts: Sequence[WindowedText]) -> list[Prediction]:
        scores = self.scores(texts)
        rows = ([scores[window] for window in text.windows] for text in texts)
        return [self.choices.decode(np.logaddexp.reduce(own)) for own in rows]
