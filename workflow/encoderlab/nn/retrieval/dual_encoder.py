"""One transformer gives a vector for a query and for a document, each after its own prompt."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from encoderlab.config.schema import Precision
from encoderlab.encoders.framing import Framing
from encoderlab.encoders.tokenization import unusable
from encoderlab.encoders.windowing import Integers, Window, WindowedText, windows_of
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn import input_layers
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import kernels, memory, threads
from encoderlab.nn.network import Network
from encoderlab.retrieval.vector_index import DenseRetriever, Encoded
from encoderlab.text.examples import Answer, Input


class DualEncoder(DenseRetriever, Network):
    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__(description, device)
        assert isinstance(self.input, input_layers.FrozenEncoder | input_layers.TunedEncoder)
        assert self.input.transformer
        del self.input.places  # It reads no single tokens.
        self.transformer = self.input.transformer

    def _read_as(self, are_documents: bool) -> None:
        own = self.description.conventions
        self.transformer.use_prompt(str(own.document_prompt) if are_documents else own.prompt)

    def framing(self, are_documents: bool) -> Framing:
        self._read_as(are_documents)
        return self.transformer.framing

    def windows(self, texts: Sequence[str], are_documents: bool) -> list[WindowedText]:
        """Tokenize queries or documents. Each has one window, since a longer text is cut."""
        self._read_as(are_documents)
        return self.transformer.windower.each([Input(text=text) for text in texts])

    def encode(self, texts: Sequence[str], are_documents: bool) -> Encoded:
        self.eval()
        windowed = self.windows(texts, are_documents)
        groups = input_layers.encoder_batches(windowed, self.device)
        batches = [batch for group in groups for batch in self.transformer.batches(group)][::-1]
        with self.device.settings():
            pooled = threads.side_by_side(self.device, self.transformer.predict, batches)
            rows = self._scaled(torch.cat(list(pooled))[:, 0]).numpy(force=True)
        if not np.isfinite(rows).all():
            raise unusable(self.description.checkpoint, "its vectors are not finite")
        if are_documents:
            memory.release()  # or the heap creeps up over a large collection
        places = {window: at for at, window in enumerate(chain(*batches))}
        ordered = rows[[places[window] for window in windows_of(windowed)]]
        return Encoded(ordered, [text.truncated for text in windowed])

    def training_vectors(
        self, windows: Sequence[Window], are_documents: bool, precision: Precision
    ) -> Tensor:
        self._read_as(are_documents)
        with self.device.autocast(precision), kernels.training(self.device):
            pooled = self.transformer.outputs(windows)
        return self._scaled(pooled[:, 0])

    def _scaled(self, vectors: Tensor) -> Tensor:
        """Return vectors at unit length, unless the encoder compares them by their dot product."""
        sentence = self.description.conventions.sentence
        return normalize(vectors.float()) if sentence and sentence.normalised else vectors.float()

    def save(self, folder: Path) -> None:
        self.save_documents(folder)
        super().save(folder)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.open_documents(folder)

    def head(self, states: Tensor, mask: Tensor) -> Tensor:
        return states[:, 0]

    def targets_of(self, answer: Answer, text: WindowedText) -> list[Integers]:
        """Return no target, since a query's is the place of its document in each batch."""
        return [np.empty(0, np.int64)]

    def loss(self, scores: Tensor, targets: Sequence[Integers], mask: Tensor) -> Tensor:
        """Return the loss of (queries, documents) scores, among the documents that `mask` marks."""
        wanted = self.device.send(np.concatenate(targets))
        return cross_entropy(scores.masked_fill(~mask, -torch.inf), wanted, reduction="sum")
