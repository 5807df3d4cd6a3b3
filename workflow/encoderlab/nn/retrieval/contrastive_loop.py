"""Train a dual encoder to prefer a query's document to all the others of its batch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from encoderlab.encoders import batching
from encoderlab.encoders.windowing import Window, sizes
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.micro_batches import BYTES_PER_VALUE
from encoderlab.nn.retrieval.dual_encoder import DualEncoder
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.retrieval.triples import Triples
from encoderlab.runs.resuming import ResumeFile

SCALE = 20  # multiplies the cosines, as in sentence-transformers
CPU_BYTES_KEPT = 1_500_000_000  # of a batch's activations. The rest are computed twice.
MOST_CPU_PADDING = 128  # positions in one pass


class ContrastiveLoop(TrainingLoop):
    """A batch may be larger than memory, and its gradient is still that of one pass."""

    def __init__(
        self,
        settings: NetworkSettings,
        model: DualEncoder,
        triples: Triples,
        queries: Sequence[Window],
        documents: Sequence[Window],
        resume: ResumeFile | None = None,
        events: Path | None = None,
    ) -> None:
        super().__init__(settings, model, queries, [], False, resume, events)
        self._encoder, self._triples, self._documents = model, triples, documents
        self._room = 0  # the positions of this batch whose activations can still be kept

    def batches(self, epoch: int) -> list[list[int]]:
        """Draw each query's documents for this epoch, and shuffle the queries."""
        random = np.random.default_rng([self._settings.seed, epoch])
        self._drawn = self._triples.draw(random)
        order, size = random.permutation(len(self._windows)).tolist(), self._schedule.batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]

    def lengths_in(self, batch: list[int]) -> list[int]:
        documents = (self._documents[at] for at in self._triples.batch(batch, self._drawn)[0])
        return [*super().lengths_in(batch), *sizes(list(documents))]

    def accumulate_gradients(self, batch: list[int], positions: int) -> Tensor:
        model, (columns, wanted, allowed) = self._encoder, self._triples.batch(batch, self._drawn)
        queries = [self._windows[at] for at in batch]
        documents = [self._documents[at] for at in columns]
        lengths = sizes([*queries, *documents])
        if self._device.is_gpu:
            self._room = positions if len(lengths) * max(lengths) <= positions else 0
        else:
            for_attention_weights = max(lengths) // 4
            per_value = BYTES_PER_VALUE + for_attention_weights
            self._room = CPU_BYTES_KEPT // (per_value * model.input.tuned_values)
        asked = SCALE * self._vectors(queries, False, positions)
        scores = asked @ self._vectors(documents, True, positions).T
        loss = model.loss(scores, [wanted], self._device.send(allowed))
        self.optimiser.backward(loss / len(batch))
        return loss.detach()

    def _vectors(self, windows: list[Window], are_documents: bool, positions: int) -> Tensor:
        """Return the vectors from passes of similar length, of which only some keep activations."""
        lengths, found = sizes(windows), []
        padding = np.inf if self._device.is_gpu else MOST_CPU_PADDING
        pieces = [*batching.token_budget_batches(range(len(windows)), lengths, positions, padding)]

        def encode(piece: list[int], _on_device: Tensor | None = None) -> Tensor:
            own = [windows[at] for at in piece]
            return self._encoder.training_vectors(own, are_documents, self.optimiser.precision)

        for piece in pieces:
            self._room -= len(piece) * lengths[piece[-1]]
            if self._room >= 0:
                found.append(encode(piece))
            else:  # A tensor among its arguments tells it which device's dropout to repeat.
                weight = next(iter(self._weights.values()))
                found.append(checkpoint(encode, piece, weight, use_reentrant=False))
        order = self._device.send(np.argsort(np.concatenate(pieces)))
        return torch.cat(found).index_select(0, order)
