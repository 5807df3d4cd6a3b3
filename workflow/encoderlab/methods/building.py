"""An untrained model for a trial. Only the training split shapes it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from encoderlab.checkpoints.conventions import Conventions
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError
from encoderlab.methods.saved import untrained
from encoderlab.models.configs import EmbeddingShape, NetworkConfig
from encoderlab.models.label_set import LabelSet
from encoderlab.nn import input_layers
from encoderlab.nn.network import Network
from encoderlab.nn.windowing import Floats, frequent
from encoderlab.pipeline.stages.model_jobs import (
    MIN_CHARACTER_COUNT,
    Checkpoint,
    InputSettings,
    Train,
)
from encoderlab.text import units
from encoderlab.text.examples import Example

CHARACTER_WIDTH = 128


def build(job: Train, examples: Sequence[Example]) -> Network:
    table, vectors = None, None
    if job.vectors:
        table, vectors = _words(job, job.vectors, examples)
    elif job.input == "characters":
        table = _characters(examples)
    checkpoint, conventions = None, Conventions()
    if job.checkpoint:
        checkpoint, conventions = encoder_of(job.checkpoint, job.reading, job.per_text)
    description = NetworkConfig(
        input=job.input,
        table=table,
        checkpoint=checkpoint,
        conventions=conventions,
        precision=job.schedule.precision,
        reading=job.reading,
        layers=job.layers,
        labels=sorted({span.label for example in examples for span in example.spans or []}),
        choices=None if job.reading.kind == "spans" else LabelSet.of(examples),
        own_head=checkpoint is not None and _takes_own_head(job, checkpoint, conventions),
    )
    torch.manual_seed(job.seed)
    model = untrained(description, job.schedule.dropout)
    if isinstance(model.input, input_layers.EncoderWithHead):
        model.input.transformer.check()
    if vectors is not None and isinstance(layer := model.input, input_layers.EmbeddingInput):
        border = len(layer.learned) - 1
        layer.learned.data[1:].copy_(torch.from_numpy(vectors[:border]))
        layer.fixed.copy_(torch.from_numpy(vectors[border:]))
    return model


def encoder_of(
    wanted: Checkpoint, reading: InputSettings, per_text: bool
) -> tuple[Checkpoint, Conventions]:
    """Return the checkpoint as it was fetched, and how a new model is to use it."""
    checkpoint = hub_models.pinned(wanted)
    if per_text:
        checkpoint = hub_models.with_pooling_files(checkpoint)
    return checkpoint, Conventions.of(
        hub_models.folder_of(checkpoint), checkpoint, per_text, reading.prompt
    )


def _takes_own_head(job: Train, checkpoint: Checkpoint, conventions: Conventions) -> bool:
    """A plain classifier is built as transformers builds it, so that it can be handed over."""
    from encoderlab.nn.encoders.loading import has_own_head  # transformers is slow to import

    if job.layers.pooling == "head" and job.reading.kind != "spans":
        if not has_own_head(hub_models.folder_of(checkpoint), checkpoint):
            raise InputError(
                f"{job.name}: 'pooling: head' needs a masked language model for which "
                f"transformers has a classifier, and {checkpoint} is none. Remove that key."
            )
        return True
    plain = job.tunes_transformer and job.per_text and not conventions.sentence
    return plain and has_own_head(hub_models.folder_of(checkpoint), checkpoint)


def _characters(examples: Sequence[Example]) -> EmbeddingShape:
    entries = frequent(examples, units.characters, MIN_CHARACTER_COUNT)
    return EmbeddingShape(entries=entries, learned=len(entries) + 1, width=CHARACTER_WIDTH)


def _words(job: Train, path: Path, examples: Sequence[Example]) -> tuple[EmbeddingShape, Floats]:
    """Words of the training text come first: only they can learn, however large the corpus."""
    from gensim.models import KeyedVectors  # slow to import

    stored = KeyedVectors.load_word2vec_format(str(path), binary=True)
    segment = units.words_of(job.reading.language)
    used = set() if job.layers.frozen else set(frequent(examples, segment, 1))
    learns = np.array([word in used for word in stored.index_to_key])
    order = np.argsort(~learns, kind="stable")
    shape = EmbeddingShape(
        entries=[stored.index_to_key[index] for index in order],
        learned=int(learns.sum()) + 1,
        width=stored.vector_size,
    )
    return shape, stored.vectors[order]
