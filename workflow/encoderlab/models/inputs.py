"""Input layers: a batch of windows to one vector a unit, as (windows, units, width)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.models import batching, devices, embedding_rows
from encoderlab.models.cutting import CutText, Floats, Integers, Window, sizes, windows_of

if TYPE_CHECKING:
    from encoderlab.models.transformer import Transformer

PLACES_IN_TOKEN = 4
POSITIONS_PER_PASS = 4096  # when predicting


def padded(rows: Sequence[Integers] | Sequence[Floats]) -> Tensor:
    return torch.from_numpy(batching.stacked(rows)).to(devices.device())


def mask(lengths: Sequence[int]) -> Tensor:
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(devices.device())


class Input(nn.Module):
    width: int

    def passes(self, texts: Sequence[CutText]) -> Iterator[list[Window]]:
        """The batches in which these texts are predicted, those of the shortest first."""
        windows = windows_of(texts)
        for group in batching.bounded(range(len(windows)), sizes(windows), POSITIONS_PER_PASS):
            yield [windows[index] for index in group]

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


class _Places(nn.Module):
    """Units that share a token share its vector, and are told apart by their place in it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.Embedding(PLACES_IN_TOKEN, width, padding_idx=0).weight * 0.3)

    def forward(self, vectors: Tensor, windows: Sequence[Window]) -> Tensor:
        """The first place has no mark."""
        places = [
            np.arange(len(w.anchors)) - np.searchsorted(w.anchors, w.anchors) for w in windows
        ]
        flat = padded(places).flatten().clamp(max=PLACES_IN_TOKEN - 1)
        later = flat.nonzero()[:, 0]
        marks = nn.functional.embedding(flat[later], self.weight).to(vectors.dtype)
        return vectors.flatten(0, 1).index_add(0, later, marks).view(vectors.shape)


class Frozen(Input):
    """Reads each window's features. The encoder is no submodule, so it never trains."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__()
        self.transformer, self.width = transformer, transformer.width
        self.places = _Places(self.width)
        self.attach: Callable[[Sequence[CutText]], None] | None = None  # features from a cache

    def passes(self, texts: Sequence[CutText]) -> Iterator[list[Window]]:
        if all(window.features is not None for window in windows_of(texts)):
            return super().passes(texts)
        if self.attach:
            self.attach(texts)
        return iter(batching.shards(texts))

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """Windows without features must be a shard."""
        stored = [window.features for window in windows if window.features is not None]
        pairs = zip(stored or self.transformer.features(list(windows)), windows, strict=True)
        rows = padded([features[window.anchors] for features, window in pairs])
        rounded = torch.is_autocast_enabled(rows.device.type)
        vectors: Tensor = self.places(rows.bfloat16() if rounded else rows.float(), windows)
        return vectors


class Whole(Input):
    """A tuned encoder with its own head. It gives each window's scores, not vectors."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__()
        self.transformer, self.width = transformer, transformer.width
        self.encoder = transformer.network

    def train(self, mode: bool = True) -> Self:
        if mode:
            self.transformer.expect_changes()
        return super().train(mode)

    def passes(self, texts: Sequence[CutText]) -> Iterator[list[Window]]:
        for shard in batching.shards(texts):
            yield from self.transformer.batches(shard)

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        used = {token for window in windows for token in window.ids.tolist()}
        return embedding_rows.only(self.encoder, used | self.transformer.marks)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        with nullcontext() if self.training else self.transformer.predicting():
            return self.transformer.outputs(windows)


class Tuned(Whole):
    """A tuned encoder without a head."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer)
        self.places = _Places(self.width)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        anchors = padded([window.anchors for window in windows])
        states = super().forward(windows).take_along_dim(anchors[..., None], dim=1)
        vectors: Tensor = self.places(states.float(), windows)
        return vectors
