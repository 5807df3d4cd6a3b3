"""One transformer gives a vector for a query and for a document, each after its own prompt."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from encoderlab.config.schema import Precision
from encoderlab.encoders.tokenization import unusable
from encoderlab.encoders.windowing import Integers, Window, WindowedText, windows_of
from encoderlab.models.network_config import NetworkConfig
from encoderlab.nn import input_layers
from encoderlab.nn.devices import Device
from encoderlab.nn.fast_cpu import kernels, memory, threads
from encoderlab.nn.network import Network
from encoderlab.progress import Progress
from encoderlab.retrieval import search
from encoderlab.retrieval.documents import Documents
from encoderlab.retrieval.retriever import INDEX, VECTORS, IndexSummary, Retriever
from encoderlab.scoring.ranking import DEPTH
from encoderlab.text.examples import Answer, Input, Prediction


class DualEncoder(Network, Retriever):
    def __init__(self, description: NetworkConfig, device: Device, dropout: float = 0.0) -> None:
        super().__init__(description, device)
        assert isinstance(self.input, input_layers.FrozenEncoder | input_layers.TunedEncoder)
        assert self.input.transformer
        del self.input.places  # It reads no single tokens.
        self.transformer = self.input.transformer
        self._shards: list[search.Shard] = []
        self._cut = 0  # documents

    def _read_as(self, are_documents: bool) -> None:
        own = self.description.conventions
        self.transformer.use_prompt(str(own.document_prompt) if are_documents else own.prompt)

    def windows(self, texts: Sequence[str], are_documents: bool) -> list[WindowedText]:
        """Tokenize queries or documents. Each has one window, since a longer text is cut."""
        self._read_as(are_documents)
        return self.transformer.windower.each([Input(text=text) for text in texts])

    def vectors(self, texts: Sequence[WindowedText], are_documents: bool) -> search.Vectors:
        """Return each text's vector, without dropout or gradients."""
        self.eval()
        self._read_as(are_documents)
        groups = input_layers.encoder_batches(texts, self.device)
        batches = [batch for group in groups for batch in self.transformer.batches(group)][::-1]
        with self.device.settings():
            pooled = threads.side_by_side(self.device, self.transformer.predict, batches)
            rows = self._scaled(torch.cat(list(pooled))[:, 0]).numpy(force=True)
        if not np.isfinite(rows).all():
            raise unusable(self.description.checkpoint, "its vectors are not finite")
        places = {window: at for at, window in enumerate(chain(*batches))}
        return rows[[places[window] for window in windows_of(texts)]]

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

    def encode_shard(
        self, documents: Documents, rows: range, folder: Path | None, name: str
    ) -> tuple[search.Shard, int]:
        """Return some documents' vectors, and how many were cut. Any folder keeps both."""
        progress, cut = Progress(name, len(rows)), []

        def blocks() -> Iterator[search.Vectors]:
            for block in documents.blocks(rows):
                texts = self.windows(block, are_documents=True)
                cut.append(sum(text.truncated for text in texts))
                yield self.vectors(texts, are_documents=True)
                progress.advance(len(block))
                memory.release()

        shape = len(rows), self.transformer.width
        shard = search.Shard.written(folder / VECTORS if folder else None, blocks(), shape)
        if folder:
            IndexSummary(documents=len(rows), cut=sum(cut), files=[VECTORS]).write(folder / INDEX)
        return shard, sum(cut)

    def index(self, documents: Documents, encoded: Sequence[Path] = ()) -> None:
        found = [(search.Shard.at(x / VECTORS), IndexSummary.read(x / INDEX).cut) for x in encoded]
        found = found or [self.encode_shard(documents, range(len(documents)), None, "documents")]
        self.documents, self._shards = documents, [shard for shard, _ in found]
        self._cut = sum(cut for _, cut in found)

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        self.searched()
        if not inputs:
            return []
        texts = self.windows([one.text for one in inputs], are_documents=False)
        found = search.best(self.vectors(texts, are_documents=False), self._shards, DEPTH)
        pairs = zip(self.rankings(zip(*found, strict=True)), texts, strict=True)
        return [own.model_copy(update={"truncated": text.truncated}) for own, text in pairs]

    def write_index(self, folder: Path) -> IndexSummary:
        names = [f"vectors-{number}.npy" for number in range(len(self._shards))]
        for shard, name in zip(self._shards, names, strict=True):
            shard.save(folder / name)
        count, seq_len = len(self.searched()), self.description.reading.seq_len
        return IndexSummary(documents=count, cut=self._cut, seq_len=seq_len, files=names)

    def read_index(self, folder: Path, summary: IndexSummary) -> None:
        self._shards = [search.Shard.at(folder / name) for name in summary.files]
        self._cut = summary.cut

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
