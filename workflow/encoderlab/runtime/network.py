"""An exported network is two graphs: its transformer, and all layers above it.

It cuts texts into windows and decodes their logits with the same code as the torch network.
"""

from collections.abc import Sequence
from functools import cache, partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from encoderlab.encoders import batching, windowers
from encoderlab.encoders.windowing import (
    Floats,
    Tokenize,
    Window,
    WindowedText,
    keep_vectors,
    sizes,
    windows_of,
)
from encoderlab.errors import InputError
from encoderlab.models.base import PAIR, WEIGHTS
from encoderlab.models.decoding.base import Logits
from encoderlab.models.decoding.selection import decoder_for
from encoderlab.models.network_config import NetworkConfig
from encoderlab.runtime import ENCODER, HEAD, TOKENIZER, arrays
from encoderlab.runtime.graphs import Graph, side_by_side, threads
from encoderlab.runtime.tokenizer import SavedTokenizer
from encoderlab.text.examples import Input, Prediction

TOKENS_PER_ENCODER_PASS, UNITS_PER_HEAD_PASS = 192, 2048  # Such passes stay in a CPU's cache.
MOST_PADDING = 8  # tokens, which cost as much as one more pass
TOKENS_FOR_ALL_CORES = 64  # in a single text
UNITS_AT_ONCE = 20_000  # whose vectors are held between the two graphs


class OnnxNetwork:
    gives_marginals = False

    def __init__(self, description: NetworkConfig, folder: Path, device: str | None = None) -> None:
        if device not in (None, "cpu"):
            raise InputError(f"{folder} runs on ONNX Runtime's CPU. Name no device, or 'cpu'.")
        assert description.onnx
        self.description, self._framing = description, description.onnx.framing
        home = description.checkpoint.folder if description.checkpoint else None
        self._encoder, self._head = Graph((home or folder) / ENCODER), Graph(folder / HEAD)
        self.is_thread_safe = not (
            description.onnx.needs_transformers or description.reading.segmenter
        )
        self.tokenize = _tokenizer(description, home or folder)
        weights = safetensors.numpy.load_file(folder / WEIGHTS)
        self._decoder = cache(partial(decoder_for, description, weights))

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        return self.predict_tokenized(self.tokenize(inputs))

    def predict_tokenized(self, texts: Sequence[WindowedText]) -> list[Prediction]:
        return self._decoder(self.gives_marginals).predict(texts, self.scores(texts))

    def scores(self, texts: Sequence[WindowedText]) -> Logits:
        found: dict[Window, Floats] = {}
        for part in _batches(windows_of(texts), UNITS_AT_ONCE):
            fresh = [window for window in arrays.encoded_windows(part) if window.features is None]
            self._encode(fresh)
            is_one_vector = self.description.probe or self.description.own_head
            batches = [part] if is_one_vector else _batches(part, UNITS_PER_HEAD_PASS)
            for batch, rows in zip(batches, side_by_side(self._scored, batches), strict=True):
                found.update(zip(batch, rows, strict=True))
            for window in fresh:
                window.features = None
        return found

    def share_encoder_of(self, other: "OnnxNetwork") -> None:
        self._encoder = other._encoder

    def give_features(self, texts: Sequence[WindowedText]) -> None:
        self._encode(windows_of(texts))

    def save(self, folder: Path) -> None:
        raise InputError("This model is an export for ONNX Runtime. Copy its folder instead.")

    def _scored(self, batch: list[Window]) -> Floats:
        return keep_vectors(batch, self._head(arrays.for_head(self.description, batch)))

    def _encode(self, windows: list[Window]) -> None:
        """Give the windows their features, in a pass for each core or in one pass on all."""
        if self._framing:
            limits = TOKENS_PER_ENCODER_PASS, MOST_PADDING
            if self.description.depth == 0:  # Looking up embeddings is cheaper than a further pass.
                limits = UNITS_PER_HEAD_PASS, UNITS_PER_HEAD_PASS
            batches = _batches(windows, *limits)
            is_one_long = len(windows) == 1 and len(windows[0].ids) >= TOKENS_FOR_ALL_CORES
            cores = threads() if is_one_long else 1
            list(side_by_side(partial(self._encode_batch, cores), batches[::-1]))

    def _encode_batch(self, cores: int, batch: list[Window]) -> None:
        framing = self._framing
        assert framing
        [output] = self._encoder(arrays.for_encoder(framing, batch), cores)
        if self.description.reads_features:  # In training, those were stored in 16 bits.
            output = output.astype(np.float16)
        for window, features in zip(batch, output, strict=True):
            window.features = (
                features[framing.first(window) :] if framing.gives == "tokens" else features
            )


def _batches(windows: list[Window], budget: int, most_padding: float = inf) -> list[list[Window]]:
    groups = batching.token_budget_batches(
        range(len(windows)), sizes(windows), budget, most_padding
    )
    return [[windows[at] for at in group] for group in groups]


def _tokenizer(config: NetworkConfig, folder: Path) -> Tokenize:
    layout = config.onnx
    assert layout
    reading, token_level = config.reading, layout.token_level
    if config.table:
        by_word = config.input == "vectors"
        return windowers.of_table(config.table.entries, by_word, reading, token_level).each
    assert layout.framing
    tokenizer: Any
    if layout.needs_transformers:
        from encoderlab.encoders.tokenization import load_tokenizer

        tokenizer = load_tokenizer(folder, folder, config.conventions)
    else:
        tokenizer = SavedTokenizer(folder / TOKENIZER)
    own = token_level, layout.between, layout.framing.leading
    windower = windowers.of_transformer(tokenizer, reading, config.conventions, *own)
    if config.probe:
        return partial(windowers.for_probe, windower, config.roles == PAIR)
    return windower.each
