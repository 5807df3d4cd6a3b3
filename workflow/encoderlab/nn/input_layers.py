"""Input layers: a batch of windows to one vector a unit, as (windows, units, width)."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor, nn

from encoderlab.nn import batching
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import embedding_rows
from encoderlab.nn.micro_batches import MAX_PREDICTION_TOKENS
from encoderlab.nn.windowing import Floats, Integers, Window, WindowedText, sizes, windows_of

if TYPE_CHECKING:
    from encoderlab.nn.encoders.transformer import Transformer

PLACES_IN_TOKEN = 4
CPU_POSITIONS_PER_PASS = 4096  # when predicting


def padded(rows: Sequence[Integers] | Sequence[Floats], device: Device) -> Tensor:
    return device.send(batching.pad_batch(rows))


def mask(lengths: Sequence[int], device: Device) -> Tensor:
    return device.send(torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])


def shard_groups(shards: list[list[Window]], device: Device) -> list[list[list[Window]]]:
    """Group the shards that a transformer reads together. A GPU gains from few, padded passes."""
    return batching.group_shards(shards, MAX_PREDICTION_TOKENS if device.is_gpu else 0)


class InputLayer(nn.Module):
    tuned_values = 0  # the summed width of a tuned transformer's layers

    def __init__(self, width: int, device: Device) -> None:
        super().__init__()
        self.width, self.device = width, device

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        """The batches in which these texts are predicted, those of the shortest first."""
        windows = windows_of(texts)
        positions = MAX_PREDICTION_TOKENS if self.device.is_gpu else CPU_POSITIONS_PER_PASS
        for group in batching.token_budget_batches(range(len(windows)), sizes(windows), positions):
            yield [windows[index] for index in group]

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        """Around a training on these windows."""
        return nullcontext()


class EmbeddingInput(InputLayer):
    """A vector for each id. The first rows learn; the others stay as they are given."""

    fixed: Tensor

    def __init__(self, learned: int, fixed: int, width: int, device: Device) -> None:
        super().__init__(width, device)
        self.learned = nn.Parameter(torch.randn(learned, width) * 0.1)
        self.register_buffer("fixed", torch.zeros(fixed, width))

    def forward(self, windows: Sequence[Window]) -> Tensor:
        ids, border = padded([window.ids for window in windows], self.device), len(self.learned)
        vectors = nn.functional.embedding(ids.clamp(max=border - 1), self.learned)
        if not len(self.fixed):
            return vectors
        return torch.where(
            ids[..., None] < border, vectors, self.fixed[(ids - border).clamp(min=0)]
        )


class _PositionInToken(nn.Module):
    """Units that share a token share its vector, and are told apart by their place in it."""

    def __init__(self, width: int, device: Device) -> None:
        super().__init__()
        self._device = device
        self.weight = nn.Parameter(nn.Embedding(PLACES_IN_TOKEN, width, padding_idx=0).weight * 0.3)

    def forward(self, vectors: Tensor, windows: Sequence[Window]) -> Tensor:
        """The first place has no mark."""
        places = [
            np.arange(len(w.anchors)) - np.searchsorted(w.anchors, w.anchors) for w in windows
        ]
        grid = batching.pad_batch(places).clip(max=PLACES_IN_TOKEN - 1)
        if self._device.is_gpu:  # MPS gives garbage for an empty index, and compiles each shape
            sent = self._device.send(grid)
            marks = nn.functional.embedding(sent, self.weight) * (sent > 0)[..., None]
            return vectors + marks.to(vectors.dtype)
        flat = torch.from_numpy(grid).flatten()
        later = flat.nonzero()[:, 0]
        marks = nn.functional.embedding(flat[later], self.weight).to(vectors.dtype)
        return vectors.flatten(0, 1).index_add(0, later, marks).view(vectors.shape)


class FrozenEncoder(InputLayer):
    """Reads each window's features. The encoder is no submodule, so it never trains."""

    def __init__(self, transformer: "Transformer | None", width: int, device: Device) -> None:
        """Without a transformer, every window must bring its features from the cache."""
        super().__init__(width, device)
        self.transformer, self.places = transformer, _PositionInToken(width, device)
        self._is_learning = False

    @contextmanager
    def learning_from(self, windows: Sequence[Window]) -> Iterator[None]:
        self._is_learning = True
        yield
        self._is_learning = False

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        """Outside training, use the encoder's own batches, so the test agrees with `predict`."""
        if self._is_learning:
            return super().passes(texts)
        return map(batching.flatten_shards, shard_groups(batching.shards(texts), self.device))

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """Windows without features must be from one of `passes`."""
        stored = [window.features for window in windows if window.features is not None]
        if self.transformer and not stored:
            stored = list(self.transformer.features(list(windows)))
        pairs = zip(stored, windows, strict=True)
        rows = padded([features[window.anchors] for features, window in pairs], self.device)
        rounded = rows.is_cpu and torch.is_autocast_enabled("cpu")
        vectors: Tensor = self.places(rows.bfloat16() if rounded else rows.float(), windows)
        return vectors


class EncoderWithHead(InputLayer):
    """A tuned encoder with its own head. It gives each window's scores, not vectors."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer.width, transformer.device)
        self.transformer, self.encoder = transformer, transformer.network
        self.tuned_values = transformer.summed_width

    def train(self, mode: bool = True) -> Self:
        if mode:
            self.transformer.expect_changes()
        return super().train(mode)

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        for group in shard_groups(batching.shards(texts), self.device):
            yield from self.transformer.batches(batching.flatten_shards(group))

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        used = {token for window in windows for token in window.ids.tolist()}
        return embedding_rows.only(self.encoder, used | self.transformer.special_tokens)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        return (self.transformer.outputs if self.training else self.transformer.predict)(windows)


class TunedEncoder(EncoderWithHead):
    """A tuned encoder without a head."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer)
        self.places = _PositionInToken(self.width, self.device)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        anchors = padded([window.anchors for window in windows], self.device)
        states = super().forward(windows).take_along_dim(anchors[..., None], dim=1)
        vectors: Tensor = self.places(states.float(), windows)
        return vectors
