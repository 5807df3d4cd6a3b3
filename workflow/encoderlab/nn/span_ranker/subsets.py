"""Define a probability distribution over subsets of scored items, with a prior on their size.

A subset's score is the sum of its items', plus the prior of its size: none, one or several.
Scores are (rows, items), and priors (rows, 3). Minus infinity rules a size out.
"""

import torch
from torch import Tensor, nn

SEVERAL = 2
PADDING_SCORE = -1e4  # the score of padding


def log_partitions(
    scores: Tensor, priors: Tensor, several: bool, dtype: torch.dtype = torch.float64
) -> Tensor:
    """Return each row's log partition function. `several` says whether sizes above one count."""
    none, one = priors[:, 0], priors[:, 1] + scores.logsumexp(1)
    if not several:
        return torch.logaddexp(none, one)
    # A subset of several items is its last item plus a non-empty subset of the items before it.
    each = nn.functional.softplus(scores.to(dtype))
    before = nn.functional.pad(each.cumsum(1)[:, :-1], (1, 0))
    larger = (scores + _without_empty(before)).logsumexp(1)
    return torch.stack([none, one, priors[:, SEVERAL] + larger]).logsumexp(0)


def _without_empty(log_sum: Tensor) -> Tensor:
    """Remove the empty subset from a log partition function: return log(exp(x) - 1)."""
    least = torch.finfo(log_sum.dtype).tiny ** 0.65  # its reciprocal is the gradient
    return log_sum + (-(-log_sum.clamp(min=least)).expm1()).log()


def marginals(scores: Tensor, priors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the log partition functions, and each item's probability of being chosen."""
    totals = log_partitions(scores, priors, several=bool(priors[:, SEVERAL].isfinite().any()))
    each = nn.functional.softplus(scores.double())
    others = _without_empty(each.sum(1, keepdim=True) - each)
    beside = torch.logaddexp(priors[:, 1, None], priors[:, SEVERAL, None] + others)
    return totals, (scores + beside - totals[:, None]).exp().clamp(max=1)
