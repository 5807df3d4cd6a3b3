"""Turn each text into one vector of unit length, and a pair's two vectors into features."""

import hashlib
from collections import ChainMap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor

from encoderlab.encoders.windowing import Floats, Window, WindowedText
from encoderlab.nn.fast_cpu import threads
from encoderlab.nn.input_layers import InputLayer
from encoderlab.nn.pretrained.text_encoder import TextEncoder

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer

COSINE_GAIN = 10  # so that the penalty hardly shrinks this one strong feature
MOST_TUNED_WINDOWS = 8  # of a text, which bounds the memory of a training pass


def text_key(windows: list[Window]) -> bytes:
    """Return a hash of a text's tokens, which decide its vector."""
    return hashlib.sha256(b" ".join(window.ids.tobytes() for window in windows)).digest()


class ProbeInput(InputLayer):
    """This layer gives each text's vector. A pair's texts are encoded apart."""

    def __init__(self, transformer: "Transformer", frozen: bool, pairs: bool) -> None:
        super().__init__(
            4 * transformer.width + 1 if pairs else transformer.width, transformer.device
        )
        self.transformer, self._is_frozen, self._has_pairs = transformer, frozen, pairs
        self.text_encoder = TextEncoder(transformer)
        self.known: dict[bytes, Floats] = {}  # a frozen encoder's cached vectors, by `text_key`
        if not frozen:
            self.encoder, self.tuned_values = transformer.network, transformer.summed_width
            # A few hundred rows have too few of the words to move their embeddings alike.
            table = self.encoder.get_input_embeddings()
            getattr(self.encoder, "embeddings", table).requires_grad_(False)

    def frozen_weights(self) -> list[Tensor]:
        own = self.transformer.network.parameters() if self._is_frozen else []
        return [*own, *self.transformer.pooling_weights]

    def train(self, mode: bool = True) -> Self:
        if mode:
            self.transformer.expect_changes()
        return super().train(mode)

    def encode(self, texts: Sequence[WindowedText]) -> None:
        """Give each text its features, which then stand in for the encoder."""
        self.eval()
        batches = list(self.passes(texts))
        with self.device.settings():
            encoded = threads.side_by_side(self.device, self._features, batches)
            for batch, rows in zip(batches, encoded, strict=True):
                for window, features in zip(batch, rows.numpy(force=True), strict=True):
                    window.features = features

    def forward(self, windows: Sequence[Window]) -> Tensor:
        stored = [window.features for window in windows if window.features is not None]
        return (self.device.send(np.stack(stored)) if stored else self._features(windows))[:, None]

    def _features(self, windows: Sequence[Window]) -> Tensor:
        most = MOST_TUNED_WINDOWS if self.training else None
        sides = [side[:most] for window in windows for side in window.sides or []]
        keys = list(map(text_key, sides)) if self.known else []
        if any(key in self.known for key in keys):
            new = {key: x for key, x in zip(keys, sides, strict=True) if key not in self.known}
            rows: Any = self.text_encoder.vectors([*new.values()]).numpy(force=True) if new else []
            found = ChainMap(dict(zip(new, rows, strict=True)), self.known)
            vectors = self.device.send(np.stack([found[key] for key in keys]))
        elif self.training:
            vectors = self.text_encoder.training_vectors(sides)
        else:
            vectors = self.text_encoder.vectors(sides)
        return self.of_sides(vectors)

    def of_sides(self, vectors: Tensor) -> Tensor:
        """Return each input's features, from the vector of its text and then of any second one."""
        if not self._has_pairs:
            return vectors
        first, second = vectors.view(-1, 2, vectors.shape[1]).unbind(1)
        cosine = COSINE_GAIN * (first * second).sum(1, keepdim=True)
        return torch.cat([first, second, (first - second).abs(), first * second, cosine], 1)
