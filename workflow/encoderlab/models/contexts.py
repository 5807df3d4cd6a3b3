"""Context layers: (windows, units, width) and a mask of real units to the same, in context."""

import torch
from torch import Tensor, nn

from encoderlab.catalogue.entries import Layers


class NoContext(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return vectors


class BiLSTM(nn.Module):
    """The two directions are added, as in the study.

    The backward one reads each row reversed within its own length, so it never meets padding
    before text. Packed sequences would do the same, but miss the CPU's fused LSTM.
    """

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.width = hidden
        self.ahead = nn.LSTM(width, hidden, batch_first=True)
        self.back = nn.LSTM(width, hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        rows = torch.arange(len(mask), device=mask.device)[:, None]
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        flat = (rows * mask.shape[1] + mirror).flatten()

        def reverse(batch: Tensor) -> Tensor:
            return batch.flatten(0, 1).index_select(0, flat).view(batch.shape)

        states: Tensor = self.dropout(
            self.ahead(vectors)[0] + reverse(self.back(reverse(vectors))[0])
        )
        return states


def context(layers: Layers, width: int, dropout: float) -> NoContext | BiLSTM:
    return BiLSTM(width, layers.hidden, dropout) if layers.context == "bilstm" else NoContext(width)
