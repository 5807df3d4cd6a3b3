"""Compute a text's vector. Probes and `encoderlab.encode` get theirs from here."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from encoderlab.encoders.windowing import Floats, Window, WindowedText
from encoderlab.nn.fast_cpu import threads
from encoderlab.nn.input_layers import encoder_batches
from encoderlab.text.examples import Input, chunks

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer


class TextEncoder:
    """A text's vector is the mean of its windows', weighted by their tokens, at unit length."""

    def __init__(self, transformer: "Transformer") -> None:
        """Wrap a transformer whose conventions are `for_probe`, so that it pools each window."""
        self.transformer, self._device = transformer, transformer.device

    def encode(self, inputs: Iterable[Input]) -> Floats:
        """Return the vectors of any number of texts, as float32 of shape (texts, width)."""
        rows = [np.empty((0, self.transformer.width), np.float32)]
        with self._device.settings():
            for chunk in chunks(inputs):
                texts = [text.windows for text in self.transformer.windower.each(chunk)]
                vectors = self.vectors(texts, partial(threads.side_by_side, self._device))
                rows.append(vectors.numpy(force=True))
        return np.concatenate(rows)

    def vectors(self, texts: list[list[Window]], run: Callable[..., Any] = map) -> Tensor:
        """Return the vector of each list of windows. `run` maps a function over the batches."""
        whole = WindowedText([], list(chain(*texts)), False, Input(text=""))
        groups = encoder_batches([whole], self._device)
        batches = [batch for group in groups for batch in self.transformer.batches(group)]
        pooled = chain(*run(self.transformer.predict, batches))
        found = dict(zip(chain(*batches), pooled, strict=True))
        return self._joined(texts, torch.cat([found[window] for window in whole.windows]))

    def training_vectors(self, texts: list[list[Window]]) -> Tensor:
        """Return those vectors from a single pass, with dropout and gradients."""
        return self._joined(texts, self.transformer.outputs(list(chain(*texts)))[:, 0])

    def _joined(self, texts: list[list[Window]], pooled: Tensor) -> Tensor:
        sizes = np.array([[len(window.ids)] for window in chain(*texts)], np.float32)
        weighted = iter(pooled * self._device.send(sizes))
        return normalize(torch.stack([sum(islice(weighted, len(text))) for text in texts]))
