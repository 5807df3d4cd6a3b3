"""Input layers turn a batch of windows into a vector for each unit: (windows, units, width)."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor, nn

from encoderlab.encoders import batching
from encoderlab.encoders.framing import PLACES_IN_TOKEN, places_in_token
from encoderlab.encoders.windowing import Window, WindowedText, sizes, windows_of
from encoderlab.nn.devices import Device
from encoderlab.nn.pretrained import embedding_rows

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer

CPU_TOKENS_PER_BATCH = 4096  # when predicting


def encoder_batches(texts: Sequence[WindowedText], device: Device) -> Iterator[list[Window]]:
    return (list(chain(*g)) for g in batching.group_shards(batching.shards(texts), device.is_gpu))


class InputLayer(nn.Module):
    tuned_values = 0  # the summed width of a tuned transformer's layers

    def __init__(self, width: int, device: Device) -> None:
        super().__init__()
        self.width, self.device = width, device

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        """Yield the batches in which these texts are predicted, with the shortest first."""
        windows = windows_of(texts)
        budget = batching.GPU_TOKENS_PER_BATCH if self.device.is_gpu else CPU_TOKENS_PER_BATCH
        for group in batching.token_budget_batches(range(len(windows)), sizes(windows), budget):
            yield [windows[index] for index in group]

    def learning_from(self, windows: Sequence[Window]) -> AbstractContextManager[None]:
        """Return the context in which the network is trained on these windows."""
        return nullcontext()

    def free_spare_memory(self) -> bool:
        """Give up any memory that only makes training faster, and return whether there was any."""
        return False

    def frozen_weights(self) -> list[Tensor]:
        """Return the weights that this layer reads and that are not among its parameters."""
        return []


class EmbeddingInput(InputLayer):
    """This layer looks up an embedding for each id. Only the first rows are trained."""

    fixed: Tensor

    def __init__(self, learned: int, fixed: int, width: int, device: Device) -> None:
        super().__init__(width, device)
        self.learned = nn.Parameter(torch.randn(learned, width) * 0.1)
        self.register_buffer("fixed", torch.zeros(fixed, width))

    def frozen_weights(self) -> list[Tensor]:
        return [self.fixed]

    def forward(self, windows: Sequence[Window]) -> Tensor:
        return self.embedded(self.device.send_padded([window.ids for window in windows]))

    def embedded(self, ids: Tensor) -> Tensor:
        border = len(self.learned)
        vectors = nn.functional.embedding(ids.clamp(max=border - 1), self.learned)
        if not len(self.fixed):
            return vectors
        fixed = self.fixed[(ids - border).clamp(min=0)]
        return torch.where(ids[..., None] < border, vectors, fixed)


class _PositionInToken(nn.Module):
    """Units that share a token share its vector, and are told apart by their place in it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.Embedding(PLACES_IN_TOKEN, width, padding_idx=0).weight * 0.3)

    def forward(self, vectors: Tensor, places: Tensor) -> Tensor:
        """Add an embedding of its position to each unit but a token's first."""
        embeddings = nn.functional.embedding(places, self.weight) * (places > 0)[..., None]
        return vectors + embeddings.to(vectors.dtype)


class FrozenEncoder(InputLayer):
    """This layer reads each window's features. The encoder is no submodule, so it never trains."""

    def __init__(self, transformer: "Transformer | None", width: int, device: Device) -> None:
        """Wrap a transformer, or None if every window brings its features from the cache."""
        super().__init__(width, device)
        self.transformer, self.places = transformer, _PositionInToken(width)
        self._is_learning = False

    @contextmanager
    def learning_from(self, windows: Sequence[Window]) -> Iterator[None]:
        self._is_learning = True
        yield
        self._is_learning = False

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        """Return the encoder's own batches outside training, so that tests agree with `predict`."""
        if self._is_learning:
            return super().passes(texts)
        return encoder_batches(texts, self.device)

    def frozen_weights(self) -> list[Tensor]:
        assert self.transformer
        return [*self.transformer.network.parameters(), *self.transformer.pooling_weights]

    def encode(self, texts: Sequence[WindowedText]) -> None:
        """Give each window its features now, so that no epoch has to compute them."""
        assert self.transformer
        with self.device.settings():
            for batch in self.passes(texts):
                for window, features in zip(batch, self.transformer.features(batch), strict=True):
                    window.features = features[: self.transformer.vectors_of(window)]

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """Return each unit's vector. Windows without features must be a batch from `passes`."""
        stored = [window.features for window in windows if window.features is not None]
        if self.transformer and not stored:
            stored = list(self.transformer.features(list(windows)))
        pairs = zip(stored, windows, strict=True)
        rows = self.device.send_padded([features[window.anchors] for features, window in pairs])
        rounded = rows.is_cpu and torch.is_autocast_enabled("cpu")
        places = self.device.send(places_in_token(windows))
        vectors: Tensor = self.places(rows.bfloat16() if rounded else rows.float(), places)
        return vectors


class EncoderWithHead(InputLayer):
    """This layer is a fine-tuned encoder with its own head, so it gives logits, not vectors."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer.width, transformer.device)
        self.transformer, self.encoder = transformer, transformer.network
        self.tuned_values = transformer.summed_width

    def frozen_weights(self) -> list[Tensor]:
        return self.transformer.pooling_weights

    def train(self, mode: bool = True) -> Self:
        if mode:
            self.transformer.expect_changes()
        return super().train(mode)

    def passes(self, texts: Sequence[WindowedText]) -> Iterator[list[Window]]:
        for group in encoder_batches(texts, self.device):
            yield from self.transformer.batches(group)

    @contextmanager
    def learning_from(self, windows: Sequence[Window]) -> Iterator[None]:
        used = {token for window in windows for token in window.ids.tolist()}
        used |= self.transformer.special_tokens
        with embedding_rows.only(self.encoder, used), self.transformer.replaying():
            yield

    def free_spare_memory(self) -> bool:
        return self.transformer.stop_replaying()

    def forward(self, windows: Sequence[Window]) -> Tensor:
        if self.training:
            return self.transformer.outputs(windows)
        return self.transformer.predict(windows, with_vector=True)


class TunedEncoder(EncoderWithHead):
    """This layer is a fine-tuned encoder that gives each unit the vector of its anchor token."""

    def __init__(self, transformer: "Transformer") -> None:
        super().__init__(transformer)
        self.places = _PositionInToken(self.width)

    def forward(self, windows: Sequence[Window]) -> Tensor:
        anchors = self.device.send_padded([window.anchors for window in windows])
        states = super().forward(windows).take_along_dim(anchors[..., None], dim=1)
        vectors: Tensor = self.places(states.float(), self.device.send(places_in_token(windows)))
        return vectors
