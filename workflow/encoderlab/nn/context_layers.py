"""Context layers map (batch, length, width) vectors and a padding mask to contextual vectors."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


class Context(nn.Module):
    """The base class is the identity: it returns its input vectors unchanged."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.width = width

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return vectors


class BiLSTM(Context):
    """This bidirectional LSTM sums its two directions, as in the opinion-target study.

    The backward LSTM reads each sequence reversed within its own length, so padding always comes
    last. Packed sequences would do the same, but cannot use the CPU's fused LSTM kernel.
    """

    CELL: Callable[..., nn.Module] = nn.LSTM

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(hidden, hidden, dropout)
        self.ahead = self.CELL(width, hidden, batch_first=True)
        self.back = self.CELL(width, hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        rows = torch.arange(mask.shape[0], device=mask.device)[:, None]
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        flat = (rows * mask.shape[1] + mirror).flatten()

        def reverse(batch: Tensor) -> Tensor:
            return batch.flatten(0, 1).index_select(0, flat).view(batch.shape)

        backward = reverse(self.back(reverse(vectors))[0])
        states: Tensor = self.dropout(self.ahead(vectors)[0] + backward)
        return states


class BiGRU(BiLSTM):
    CELL = nn.GRU


class CnnLstm(BiLSTM):
    """A convolution of width three feeds the BiLSTM."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(2 * hidden, hidden, dropout)
        self.convolution = nn.Conv1d(width, 2 * hidden, 3, padding=1)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        local = self.convolution((vectors * mask[..., None]).mT).relu()
        return super().forward(local.mT.contiguous(), mask)


class SelfAttention(BiLSTM):
    """Residual self-attention runs over the BiLSTM's states, which supply the word order."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(width, hidden, dropout)
        self.attention = nn.MultiheadAttention(hidden, math.gcd(hidden, 4), batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        # Without the reshape, tracing for ONNX takes the LSTM's output to have a fixed length.
        states = super().forward(vectors, mask).reshape(*mask.shape, self.width)
        mixed, _ = self.attention(states, states, states, ~mask, need_weights=False)
        summed: Tensor = states + self.dropout(mixed)
        return summed


CONTEXTS: dict[str, type[Context]] = {
    "none": Context,
    "bilstm": BiLSTM,
    "bigru": BiGRU,
    "cnn-lstm": CnnLstm,
    "self-attention": SelfAttention,
}
