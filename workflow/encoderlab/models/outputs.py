"""Output layers: the loss of gold tags, and the best tags that are valid IOB2.

Scores are (rows, units, tags) and masks (rows, units), true on a prefix of each row.
"""

import torch
from torch import Tensor, nn
from torchcrf import CRF

from encoderlab.text.tags import TagSet


class Linear(nn.Module):
    """Each unit's tag is scored on its own."""

    def __init__(self, width: int, tags: TagSet) -> None:
        super().__init__()
        self.project = nn.Linear(width, len(tags))
        every = range(len(tags))
        self._forbidden = torch.tensor([[not tags.may_follow(a, b) for b in every] for a in every])

    def forward(self, states: Tensor) -> Tensor:
        """In fp32 whatever came before: pytorch-crf is silently wrong in bf16."""
        with torch.autocast(states.device.type, enabled=False):
            scores: Tensor = self.project(states.float())
        return scores

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The negative log-likelihood, summed over rows."""
        return nn.functional.cross_entropy(scores[mask], tags[mask], reduction="sum")

    @torch.no_grad()
    def decode(self, scores: Tensor, mask: Tensor) -> list[list[int]]:
        with torch.random.fork_rng(devices=[]):
            search = CRF(len(self._forbidden), batch_first=True)
        self._set_transitions(search)
        search.transitions.masked_fill_(self._forbidden, -torch.inf)
        search.start_transitions.masked_fill_(self._forbidden[0], -torch.inf)
        # The search steps through single numbers, which is slow on a GPU.
        paths: list[list[int]] = search.decode(scores.cpu(), mask.cpu())
        return paths

    def _set_transitions(self, search: CRF) -> None:
        for parameter in search.parameters():
            parameter.zero_()


class Chain(Linear):
    """A linear-chain CRF. It trains unconstrained, since a window may start inside a span."""

    def __init__(self, width: int, tags: TagSet) -> None:
        super().__init__(width, tags)
        self.crf = CRF(len(tags), batch_first=True)

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        likelihood: Tensor = self.crf(scores, tags, mask, reduction="sum")
        return -likelihood

    def _set_transitions(self, search: CRF) -> None:
        search.load_state_dict(self.crf.state_dict())


OUTPUTS = {"linear": Linear, "crf": Chain}
