"""A text network gives one answer for a whole text or pair, however many windows it has.

It reads the mean of a window's states or a sentence encoder's vector, unless the encoder brings a
head of its own. By default a long text's logit is the log of the summed weights that its windows
give, so one window can decide.
"""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from encoderlab.config.schema import Precision
from encoderlab.encoders import batching
from encoderlab.encoders.windowing import Floats, Integers, Window, WindowedText, sizes
from encoderlab.models import familiarity
from encoderlab.models.base import PAIR
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn.devices import Device
from encoderlab.nn.network import Network
from encoderlab.text.examples import Answer

_NEVER = -1e4  # for minus infinity, whose sum over windows has no gradient


class TextNetwork(Network):
    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        has_dropout = not (description.own_head or description.probe)
        super().__init__(description, device, dropout if has_dropout else 0.0)
        if not description.own_head:
            self.output = nn.Linear(self.context.width, description.outputs)
        if description.familiarity:
            self.register_buffer(familiarity.CENTRES, torch.zeros(description.familiarity.shape))
        # At unit length, a vector's values would be too small for the layer to learn from in time.
        sentence = description.conventions.sentence
        is_small = sentence and sentence.normalised and not description.probe
        self._gain = self.context.width**0.5 if is_small else 1.0

    @abstractmethod
    def encode(self, answer: Answer) -> NDArray[Any]:
        """Return a text's training target, as a vector."""

    @abstractmethod
    def text_loss(self, scores: Tensor, gold: Tensor) -> Tensor:
        """Return the loss summed over texts, from each text's logits and its target."""

    def joined(self, windows: Tensor) -> Tensor:
        """Return a text's logits from those of its windows."""
        return windows.clamp(min=_NEVER).logsumexp(0)

    @property
    def last_layer(self) -> nn.Linear:
        if not self.description.own_head:
            return self.output
        return [layer for layer in self.input.modules() if isinstance(layer, nn.Linear)][-1]

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.outputs(states, mask)[0]

    def outputs(self, states: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        config = self.description
        if config.own_head:  # When it predicts, the mean of its last layer follows its logits.
            return self.shaped(states[:, : config.outputs].float()), states[:, config.outputs :]
        mean = (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        logits = self.shaped(self.output(self._gain * mean).float())
        if config.probe and config.roles == PAIR:
            # The first half of a pair's features are the vectors of its two texts.
            return logits, mean[:, : self.input.width // 2]
        return logits, mean

    def learn_centres(
        self,
        vectors: Floats,
        groups: Sequence[Hashable],
        held_out: Floats | None = None,
        slack: float = 1,
    ) -> float:
        """Keep the groups' centres, and let familiar texts lie `slack` times as far as these.

        Any `held_out` vectors set the slack instead. It is returned.
        """
        if learned := familiarity.learn(vectors, groups):
            own, centres = learned
            if held_out is not None:
                slack = max(1, familiarity.reach_for(held_out, centres) / own.reach)
            own = own.model_copy(update={"reach": own.reach * slack})
            self.description = self.description.model_copy(update={"familiarity": own})
            self.register_buffer(familiarity.CENTRES, self.device.send(centres))
        return slack

    def shaped(self, outputs: Tensor) -> Tensor:
        """Return the logits that the loss takes, from the last layer's (texts, outputs)."""
        return outputs

    def soften(self) -> None:
        """Lower the certainty of a fitted head, so that rows it gets right still have gradients."""

    def for_export(self, layer: nn.Linear) -> None:
        """Change the last layer, or a copy, to give the logits or scores that users get."""
        self._scale(layer, self.description.sharpness)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        if self.description.bundled and self.description.own_head:
            self._scale(self.last_layer, 1 / self.description.sharpness)

    @staticmethod
    def _scale(layer: nn.Linear, factor: float) -> None:
        for weight in layer.parameters():
            weight.data *= factor

    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """Return the answer for a text's first window, and an empty target for each later one."""
        first = self.encode(answer)
        return [first, *[first[:0]] * (len(text.windows) - 1)]

    def examples(self, windows: Sequence[Window]) -> list[range]:
        starts = [at for at, window in enumerate(windows) if not window.first]
        return list(starmap(range, pairwise([*starts, len(windows)])))

    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        starts = [at for at, row in enumerate(targets) if len(row)]
        if len(starts) < len(targets):
            texts = scores.split(np.diff([*starts, len(targets)]).tolist())  # type: ignore[no-untyped-call]
            scores = torch.stack([self.joined(windows) for windows in texts])
        return self.text_loss(scores, self.device.send(np.stack([targets[at] for at in starts])))

    def losses(
        self, windows: list[Window], targets: list[Integers], precision: Precision, positions: int
    ) -> Iterator[tuple[Tensor, bool]]:
        """Yield the losses. A text too long for one pass is scored first, then learnt in pieces.

        Each piece gives the whole text's loss, with a gradient for its own windows alone.
        """
        pieces = batching.split_evenly(windows, positions // max(sizes(windows)))
        if len(pieces) == 1 or len(self.examples(windows)) > 1:
            yield from super().losses(windows, targets, precision, positions)
            return
        with torch.no_grad():
            known = [self.training_scores(piece, precision)[0] for piece in pieces]
        for at, piece in enumerate(pieces):
            own, mask = self.training_scores(piece, precision)
            yield self.loss(torch.cat([*known[:at], own, *known[at + 1 :]]), targets, mask), not at
