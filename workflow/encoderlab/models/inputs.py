"""Input layers: a batch of windows to one vector a unit, as (windows, units, width)."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.catalogue.entries import Precision
from encoderlab.models import devices, embedding_rows
from encoderlab.models.cutting import Floats, Integers, Window

if TYPE_CHECKING:
    from encoderlab.models.transformer import Transformer

PLACES_IN_TOKEN = 4


def padded(rows: Sequence[Integers] | Sequence[Floats]) -> Tensor:
    batch = np.zeros((len(rows), max(map(len, rows)), *rows[0].shape[1:]), rows[0].dtype)
    for target, row in zip(batch, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(batch).to(devices.device())


def mask(lengths: Sequence[int]) -> Tensor:
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(devices.device())


class Input(nn.Module):
    width: int

    def prepare(self, windows: Sequence[Window]) -> None:
        """Work that is done once for all windows, before they are batched."""

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        """Around a training on these windows."""
        return nullcontext()


class Table(Input):
    """A vector for each id. The first rows learn; the others stay as they are given."""

    fixed: Tensor

    def __init__(self, learned: int, fixed: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.learned = nn.Parameter(torch.randn(learned, width) * 0.1)
        self.register_buffer("fixed", torch.zeros(fixed, width))

    def forward(self, windows: Sequence[Window]) -> Tensor:
        ids, border = padded([window.ids for window in windows]), len(self.learned)
        vectors = nn.functional.embedding(ids.clamp(max=border - 1), self.learned)
        if not len(self.fixed):
            return vectors
        return torch.where(
            ids[..., None] < border, vectors, self.fixed[(ids - border).clamp(min=0)]
        )


class _Encoded(Input):
    """Units that share a token share its vector, and are told apart by their place in it."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__()
        self.transformer, self.width = transformer, transformer.width
        self.places = nn.Embedding(PLACES_IN_TOKEN, self.width, padding_idx=0)
        with torch.no_grad():
            self.places.weight *= 0.3

    def _placed(self, vectors: Tensor, windows: Sequence[Window]) -> Tensor:
        places = [
            np.arange(len(w.anchors)) - np.searchsorted(w.anchors, w.anchors) for w in windows
        ]
        marks: Tensor = self.places(padded(places).clamp(max=PLACES_IN_TOKEN - 1))
        return vectors + marks


class Frozen(_Encoded):
    """Reads each window's features. The encoder is no submodule, so it never trains."""

    def __init__(self, transformer: "Transformer", precision: Precision) -> None:
        super().__init__(transformer)
        self._precision = precision

    def prepare(self, windows: Sequence[Window]) -> None:
        from encoderlab.models.transformer import equal_batches

        for batch in equal_batches([window for window in windows if window.features is None]):
            rows = self.transformer.features(batch, self._precision)
            for window, features in zip(batch, rows, strict=True):
                window.features = features

    def forward(self, windows: Sequence[Window]) -> Tensor:
        rows = [np.asarray(window.features)[window.anchors] for window in windows]
        return self._placed(padded(rows).float(), windows)


class Tuned(_Encoded):
    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer)
        self.encoder = transformer.network

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        used = {token for window in windows for token in window.ids.tolist()}
        return embedding_rows.only(self.encoder, used | self.transformer.marks)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        anchors = padded([window.anchors for window in windows])
        states = self.transformer.states(windows)
        return self._placed(states.take_along_dim(anchors[..., None], dim=1), windows)
