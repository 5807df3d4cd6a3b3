"""An untrained model for a trial. Only the training split shapes it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from encoderlab.models import hub, inputs
from encoderlab.models.choices import Choices
from encoderlab.models.cutting import Floats, frequent
from encoderlab.models.description import Network, TableShape
from encoderlab.models.neural import NeuralModel
from encoderlab.models.saved import untrained
from encoderlab.plan.model_jobs import MIN_CHARACTER_COUNT, Checkpoint, Train
from encoderlab.text import units
from encoderlab.text.examples import Example

CHARACTER_WIDTH = 128


def build(job: Train, examples: Sequence[Example]) -> NeuralModel:
    table, vectors = None, None
    if job.vectors:
        table, vectors = _words(job, job.vectors, examples)
    elif job.input == "characters":
        table = _characters(examples)
    checkpoint = hub.pinned(job.checkpoint) if job.checkpoint else None
    description = Network(
        input=job.input,
        table=table,
        checkpoint=checkpoint,
        precision=job.schedule.precision,
        reading=job.reading,
        layers=job.layers,
        labels=sorted({span.label for example in examples for span in example.spans or []}),
        choices=None if job.reading.kind == "spans" else Choices.of(examples),
        own_head=checkpoint is not None and _takes_own_head(job, checkpoint),
    )
    torch.manual_seed(job.seed)
    model = untrained(description, job.schedule.dropout)
    if vectors is not None and isinstance(layer := model.input, inputs.Table):
        border = len(layer.learned) - 1
        layer.learned.data[1:].copy_(torch.from_numpy(vectors[:border]))
        layer.fixed.copy_(torch.from_numpy(vectors[border:]))
    return model


def _takes_own_head(job: Train, checkpoint: Checkpoint) -> bool:
    """A plain classifier is built as transformers builds it, so that it can be handed over."""
    from encoderlab.models.transformer import has_own_head  # transformers is slow to import

    plain = job.tunes_transformer and (job.layers.context, job.layers.pooling) == ("none", "auto")
    return plain and job.reading.kind != "spans" and has_own_head(checkpoint)


def _characters(examples: Sequence[Example]) -> TableShape:
    entries = frequent(examples, units.characters, MIN_CHARACTER_COUNT)
    return TableShape(entries=entries, learned=len(entries) + 1, width=CHARACTER_WIDTH)


def _words(job: Train, path: Path, examples: Sequence[Example]) -> tuple[TableShape, Floats]:
    """Words of the training text come first: only they can learn, however large the corpus."""
    from gensim.models import KeyedVectors  # slow to import

    stored = KeyedVectors.load_word2vec_format(str(path), binary=True)
    segment = units.words_of(job.reading.language)
    used = set() if job.layers.frozen else set(frequent(examples, segment, 1))
    learns = np.array([word in used for word in stored.index_to_key])
    order = np.argsort(~learns, kind="stable")
    shape = TableShape(
        entries=[stored.index_to_key[index] for index in order],
        learned=int(learns.sum()) + 1,
        width=stored.vector_size,
    )
    return shape, stored.vectors[order]
