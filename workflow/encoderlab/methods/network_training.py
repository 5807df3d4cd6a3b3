"""Building a network for a task, and training it. Only the training split shapes it."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from encoderlab import kinds
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Precision
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind
from encoderlab.models.base import read_description
from encoderlab.models.feature_index import INDEX, FeatureIndex
from encoderlab.models.network_config import (
    LONGEST_TARGET,
    MIN_CHARACTER_COUNT,
    EmbeddingShape,
    NetworkConfig,
)
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn import devices, input_layers
from encoderlab.nn.encoders import feature_cache
from encoderlab.nn.network import Network
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.nn.training.resuming import ResumeFile
from encoderlab.nn.windowing import Floats, WindowedText, frequent, windows_of
from encoderlab.runs.results import Outcome
from encoderlab.scoring.metrics import Scores
from encoderlab.text import units
from encoderlab.text.examples import Example, Prediction, SavedPrediction, chunks

if TYPE_CHECKING:
    from encoderlab.nn.encoders.transformer import Transformer

CHARACTER_WIDTH = 128


class Trained(NamedTuple):
    model: Network
    outcome: Outcome
    dev_predictions: list[str]  # of the best epoch, as JSON Lines
    seconds: float
    hardware: str


def train_network(
    settings: NetworkSettings,
    train: Sequence[Example],
    dev: Sequence[Example],
    features: Sequence[Path] = (),
    resume: ResumeFile | None = None,
) -> Trained:
    """Train a network, and keep its best epoch on dev.

    A frozen encoder needs `features`: the folders in which train and dev were encoded.
    """
    torch.set_flush_denormal(True)  # a saturated LSTM's tiny gradients slow a CPU severalfold
    kind = kinds.get(settings.reading.kind)
    model = build(settings, train, FeatureIndex.read(features[0] / INDEX) if features else None)
    texts = tokenize(model, train, features[0] if features else None)
    dev_texts = tokenize(model, dev, features[1] if features else None)
    if not (targets := model.targets(train, texts)):
        remedy = "Check the task's columns and language."
        if settings.layers.output == "targets":
            remedy += (
                f" Targets of more than {LONGEST_TARGET} characters or words need 'output: crf'."
            )
        raise InputError(
            f"{settings.name}: the training split has no two answers that this model can tell "
            f"apart. {remedy}"
        )

    def evaluate() -> tuple[Scores, list[str]]:
        predictions = model.decode(dev_texts)
        saved = map(SavedPrediction.of, dev, predictions)
        return kind.score(dev, predictions), [line.model_dump_json() for line in saved]

    with model.input.learning_from(windows := windows_of(texts)):
        loop = TrainingLoop(settings, model, windows, targets, kind.selects_lowest, resume)
        outcome, lines = loop.run(evaluate)
    hardware = model.device.described(loop.optimiser.precision)
    return Trained(model, outcome, lines, loop.resumer.seconds, hardware)


def predict_from_features(
    saved: Path, examples: Sequence[Example], features: Path
) -> list[Prediction]:
    """Predict as the saved model would on raw text, but from its frozen encoder's cached output."""
    config, index = (
        NetworkConfig.of(read_description(saved), saved),
        FeatureIndex.read(features / INDEX),
    )
    fits = (
        config.conventions == index.conventions
    )  # a model of an earlier format may read otherwise
    model = untrained(config.model_copy(update={"feature_width": index.width if fits else None}))
    model.restore(saved)
    texts = iter(tokenize(model, examples, features if fits else None))
    parts = (list(islice(texts, len(chunk))) for chunk in chunks(examples))
    return [prediction for part in parts for prediction in model.predict_tokenized(part)]


def tokenize(
    model: Network, examples: Sequence[Example], cached: Path | None
) -> list[WindowedText]:
    """Cut examples into windows, or read those from the feature cache in the folder `cached`."""
    if not cached:
        return model.tokenize(examples)
    segment = units.unit_splitter(model.description.reading.language)
    return feature_cache.load(cached, examples, segment if model.TOKEN_LEVEL else None)


def untrained(config: NetworkConfig, dropout: float = 0.0, device: str | None = None) -> Network:
    """Build a network. Its weights are drawn on the CPU, so a seed gives the same on any device."""
    found = devices.find(device)
    network = kinds.get(config.reading.kind).network(config.layers)
    return network(config, found, dropout).to(found.place)


def build(
    settings: NetworkSettings, train: Sequence[Example], cached: FeatureIndex | None = None
) -> Network:
    """Build the untrained network for these examples, with its vocabulary or its encoder."""
    kind, table, vectors = kinds.get(settings.reading.kind), None, None
    checkpoint, conventions = settings.checkpoint, Conventions()
    if settings.vectors:
        table, vectors = _words(settings, settings.vectors, train)
    elif not checkpoint:
        table = _characters(train)
    else:
        per_text = kind.pools(settings.layers)
        checkpoint = hub_models.with_pooling_files(checkpoint) if per_text else checkpoint
        prompt = settings.reading.prompt
        conventions = cached.conventions if cached else _conventions(checkpoint, per_text, prompt)
    config = NetworkConfig(
        input=settings.input,
        table=table,
        checkpoint=checkpoint,
        conventions=conventions,
        precision=settings.schedule.precision,
        reading=settings.reading,
        layers=settings.layers,
        feature_width=cached.width if cached else None,
        **kind.output_config(train),
    )
    if (
        config.choices
        and settings.tunes_transformer
        and _takes_own_head(settings.name, config, kind)
    ):
        config = config.model_copy(update={"own_head": True})
    torch.manual_seed(settings.seed)
    model = untrained(config, settings.schedule.dropout)
    if isinstance(model.input, input_layers.EncoderWithHead):
        model.input.transformer.check()
    if vectors is not None and isinstance(layer := model.input, input_layers.EmbeddingInput):
        border = len(layer.learned) - 1
        layer.learned.data[1:].copy_(torch.from_numpy(vectors[:border]))
        layer.fixed.copy_(torch.from_numpy(vectors[border:]))
    return model


def frozen_encoder(
    checkpoint: Checkpoint, reading: InputSettings, precision: Precision, per_text: bool
) -> "Transformer":
    """Load a pinned checkpoint to encode texts. With `per_text`, a sentence encoder pools them."""
    from encoderlab.nn.encoders.transformer import Transformer  # transformers is slow to import

    checkpoint = hub_models.with_pooling_files(checkpoint) if per_text else checkpoint
    conventions = _conventions(checkpoint, per_text, reading.prompt)
    token_level = kinds.get(reading.kind).token_level
    return Transformer(checkpoint, reading, conventions, devices.find(), precision, token_level)


def _conventions(checkpoint: Checkpoint, per_text: bool, prompt: str | None) -> Conventions:
    return Conventions.of(hub_models.folder_of(checkpoint), checkpoint, per_text, prompt)


def _takes_own_head(name: str, config: NetworkConfig, kind: Kind) -> bool:
    """Tell whether to build a classifier as transformers does, so that it can be handed over."""
    from encoderlab.nn.encoders.loading import has_own_head  # transformers is slow to import

    checkpoint, is_asked = config.checkpoint, config.layers.pooling == "head"
    if not checkpoint or not (
        is_asked or (kind.pools(config.layers) and not config.conventions.sentence)
    ):
        return False
    has_one = has_own_head(hub_models.folder_of(checkpoint), checkpoint)
    if is_asked and not has_one:
        raise InputError(
            f"{name}: 'pooling: head' needs a masked language model for which "
            f"transformers has a classifier, and {checkpoint} is none. Remove that key."
        )
    return has_one


def _characters(examples: Sequence[Example]) -> EmbeddingShape:
    entries = frequent(examples, units.characters, MIN_CHARACTER_COUNT)
    return EmbeddingShape(entries=entries, learned=len(entries) + 1, width=CHARACTER_WIDTH)


def _words(
    settings: NetworkSettings, path: Path, examples: Sequence[Example]
) -> tuple[EmbeddingShape, Floats]:
    """Words of the training text come first: only they can learn, however large the corpus."""
    from gensim.models import KeyedVectors  # slow to import

    stored = KeyedVectors.load_word2vec_format(str(path), binary=True)
    segment = units.word_splitter(settings.reading.language)
    used = set() if settings.layers.frozen else set(frequent(examples, segment, 1))
    learns = np.array([word in used for word in stored.index_to_key])
    order = np.argsort(~learns, kind="stable")
    shape = EmbeddingShape(
        entries=[stored.index_to_key[index] for index in order],
        learned=int(learns.sum()) + 1,
        width=stored.vector_size,
    )
    return shape, stored.vectors[order]
