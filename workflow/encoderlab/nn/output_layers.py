"""Output layers: the loss of gold tags, and the best tags that are valid IOB2.

Scores are (rows, units, tags) and masks (rows, units), true on a prefix of each row.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.nn.crf_decoding import MAX_TRANSITION_RANGE, ForwardBackward, Transitions
from encoderlab.text.tags import TagSet

IGNORED = -100  # the tag of padding


class Projection(nn.Linear):
    """In fp32 whatever came before: sums over a text's scores are silently wrong in bf16."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class LinearOutput(nn.Module):
    """Each unit's tag is scored on its own."""

    def __init__(self, width: int, tags: TagSet) -> None:
        super().__init__()
        self.project = Projection(width, len(tags))
        every = range(len(tags))
        self._barriers = np.where(
            [[tags.may_follow(a, b) for b in every] for a in every], 0, -np.inf
        )

    def forward(self, states: Tensor) -> Tensor:
        scores: Tensor = self.project(states)
        return scores

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood, summed over rows."""
        gold = tags.masked_fill(~mask, IGNORED).flatten()
        return nn.functional.cross_entropy(
            scores.flatten(0, 1), gold, ignore_index=IGNORED, reduction="sum"
        )

    def transitions(self) -> Transitions:
        """For decoding: those that IOB2 forbids are impossible."""
        return Transitions(self._barriers[0], self._barriers, np.zeros(len(self._barriers)))


class CRFOutput(LinearOutput):
    """A linear-chain CRF. It trains unconstrained, since a window may start inside a span."""

    def __init__(self, width: int, tags: TagSet) -> None:
        from encoderlab.nn.crf import QueuedCRF  # other models run without pytorch-crf

        super().__init__(width, tags)
        self.crf = QueuedCRF(len(tags), batch_first=True)

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """pytorch-crf runs on a GPU, and for transitions too extreme for the CPU's fast path."""
        if scores.is_cpu and self.crf.transitions.abs().max() < MAX_TRANSITION_RANGE / 2:
            loss: Tensor = _ChainLoss.apply(tags, mask, scores, *self._learned())  # type: ignore[no-untyped-call]
        else:
            loss = -self.crf(scores, tags, mask, reduction="sum")
        return loss

    def transitions(self) -> Transitions:
        pairs = zip(super().transitions(), self._learned(), strict=True)
        return Transitions(*(barriers + learned.numpy(force=True) for barriers, learned in pairs))

    def _learned(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.crf.start_transitions, self.crf.transitions, self.crf.end_transitions


class _ChainLoss(torch.autograd.Function):
    """The gradient of each score is how often the model expects its use, less the gold count."""

    @staticmethod
    def forward(context: Any, *tensors: Tensor) -> Tensor:
        tags, mask, scores, *learned = (tensor.numpy(force=True) for tensor in tensors)
        lengths, size = mask.sum(1), scores.shape[2]
        last = np.arange(len(mask)), lengths - 1
        gold = np.eye(size)[tags] * mask[..., None]
        pairs = (tags[:, :-1] * size + tags[:, 1:])[mask[:, 1:]]
        steps = np.bincount(pairs, minlength=size * size).reshape(size, size)
        used = [gold, gold[:, 0].sum(0), steps, gold[last].sum(0)]
        with np.errstate(all="ignore"):  # the loop notices a loss that is not finite
            posterior = ForwardBackward(scores, lengths, Transitions(*learned))
            each = posterior.marginals()
            expected = [
                each,
                each[:, 0].sum(0),
                posterior.expected_transitions(),
                each[last].sum(0),
            ]
            total = sum(
                (n * values).sum() for n, values in zip(used, [scores, *learned], strict=True)
            )
        like = tensors[2]
        context.gradients = [like.new_tensor(e - n) for e, n in zip(expected, used, strict=True)]
        return like.new_tensor(posterior.log_partitions.sum() - total)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(outer[0] * gradient for gradient in context.gradients)


OUTPUTS = {"linear": LinearOutput, "crf": CRFOutput}
