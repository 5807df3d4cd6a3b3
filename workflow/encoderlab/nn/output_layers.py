"""The linear output layer scores each unit's tag on its own. The CRF in crf.py builds on it.

Emissions are (batch, length, tags) and masks (batch, length), true on a prefix of each row.
"""

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.nn.crf_decoding import Transitions
from encoderlab.text.tags import PlainTags

IGNORED = -100  # the tag of padding, which cross_entropy leaves out


class Projection(nn.Linear):
    """This layer always runs in fp32, since sums over a text's scores are wrong in bf16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class LinearOutput(nn.Module):
    def __init__(self, width: int, tags: PlainTags) -> None:
        super().__init__()
        self.project = Projection(width, len(tags))
        every = range(len(tags))
        allowed = [[tags.may_follow(a, b) for b in every] for a in every]
        self._barriers = np.where(allowed, 0, -np.inf)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return the negative log-likelihood, summed over rows."""
        gold = tags.masked_fill(~mask, IGNORED).flatten()
        return nn.functional.cross_entropy(emissions.flatten(0, 1), gold, reduction="sum")

    def transitions(self) -> Transitions:
        """Return the transition scores for decoding, with minus infinity where IOB2 forbids one."""
        return Transitions(self._barriers[0], self._barriers, np.zeros(len(self._barriers)))
