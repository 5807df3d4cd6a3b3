"""Build a network for a task and train it. Only the training split decides its shape."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from encoderlab import kinds, methods
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Precision
from encoderlab.downloads import hub_models
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.windowing import Floats, WindowedText, frequent, windows_of
from encoderlab.errors import InputError
from encoderlab.methods.base import EncoderUse
from encoderlab.methods.fitting import Context, Fitted
from encoderlab.methods.probe_training import fit_probe
from encoderlab.methods.warm_start import adopt_encoder
from encoderlab.models import familiarity, network_config
from encoderlab.models.base import DevChoices, read_description
from encoderlab.models.decoding.base import Logits
from encoderlab.models.feature_index import INDEX, FeatureIndex
from encoderlab.models.network_config import LONGEST_TARGET, EmbeddingShape, NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn import devices, input_layers
from encoderlab.nn.fast_cpu import kernels
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.network import Network
from encoderlab.nn.pretrained import feature_cache
from encoderlab.nn.probe import vector_cache
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.scoring.metrics import Scores
from encoderlab.text import units
from encoderlab.text.examples import Example, Prediction, SavedPrediction, chunks

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer

CHARACTER_WIDTH = 128
EPOCH, SLACK = "epoch", "familiar_slack"  # among the choices of dev
ROWS_PER_CENTRE = 50  # where each costs a pass of the network


def train_network(
    settings: NetworkSettings, train: Sequence[Example], dev: Sequence[Example], context: Context
) -> Fitted:
    """Train a network, and keep its best epoch on dev.

    The context's `features` are the folders in which a frozen encoder has encoded train and dev.
    Without them, its output is kept in memory. With the context's `choices`, which dev made for
    other models, this one needs no dev.
    """
    kernels.flush_denormals()
    started = time.monotonic()
    kind = kinds.get(settings.reading.kind, settings.metric, settings.reading.language)
    features, choices = [] if settings.probe else context.features, context.choices
    named = kind.names_as_examples(train, settings.classes) if settings.classes else []
    model = build(
        settings, [*train, *named], FeatureIndex.read(features[0] / INDEX) if features else None
    )
    if isinstance(model.input, ProbeInput):
        vector_cache.load(model.input, context.features)
    if settings.start:
        adopt_encoder(model, settings.start)
    texts = tokenize(model, train, features[0] if features else None)
    dev_texts = tokenize(model, dev, features[1] if features else None)
    if not features:
        _give_features(model, [texts, dev_texts] if settings.layers.frozen else [texts], context)
    if not (targets := model.targets(train, texts)):
        remedy = "Check the task's columns and language."
        if settings.layers.output in ("targets", "spans"):
            limit = f"{LONGEST_TARGET} characters or words"
            remedy += f" Targets of more than {limit} need 'output: crf'."
        raise InputError(
            f"{settings.name}: the training split has no two answers that this model can tell "
            f"apart. {remedy}"
        )

    logits: Logits = {}  # of dev, kept for calibrating if the last epoch is the best

    def evaluate() -> Scores:
        nonlocal logits
        logits = model.scores(dev_texts)
        model.choose_thresholds(dev_texts, logits, dev, kind.metric)
        return kind.score(dev, model.decoder().decode(dev_texts, logits))

    saved: list[SavedPrediction] = []
    with model.input.learning_from(windows := windows_of(texts)):
        if settings.probe:
            outcome, loop = fit_probe(settings, model, train, texts, context)
        else:
            model.start_from(targets)
            lowest = kind.selects_lowest
            loop = TrainingLoop(
                settings, model, windows, targets, lowest, context.resume, context.events
            )
            outcome = loop.run_without_dev(round(choices[EPOCH])) if choices else loop.run(evaluate)
            if outcome.best_epoch != len(outcome.epochs):
                logits = {}
        if choices:
            model.adopt(choices)
        elif not outcome.diverged:
            if settings.probe:  # Its thresholds, if it has any, are chosen here.
                outcome = outcome.model_copy(update={"dev": evaluate()})
            logits = logits or model.scores(dev_texts)
            predictions = model.calibrate(dev_texts, logits, partial(kind.are_right, dev))
            saved = list(map(SavedPrediction.of, dev, predictions))
        own = {} if outcome.diverged else _learn_centres(model, train, texts, dev_texts, choices)
    seconds = loop.resumer.seconds if loop else time.monotonic() - started
    precision = loop.optimiser.precision if loop else settings.schedule.precision
    chosen = model.dev_choices() | {EPOCH: outcome.best_epoch or 0} | own
    kept = None if outcome.diverged else model
    return Fitted(kept, outcome, saved, chosen, seconds, model.device.described(precision))


def _learn_centres(
    model: Network,
    train: Sequence[Example],
    texts: Sequence[WindowedText],
    dev: Sequence[WindowedText],
    choices: DevChoices | None,
) -> DevChoices:
    """Let a model for whole texts tell which are familiar, and return what dev chose for that.

    Trained layers draw their own rows together, so dev may lie further from the centres.
    """
    if not isinstance(model, TextNetwork):
        return {}
    is_fixed = model.description.probe and model.description.layers.frozen
    rows = familiarity.sample(train, None if is_fixed else ROWS_PER_CENTRE)
    model.scores(own := [texts[at] for at in rows])
    vectors = familiarity.text_vectors(own)
    groups = [familiarity.group_of(train[at]) for at in rows]
    if is_fixed:
        model.learn_centres(vectors, groups)
        return {}
    held_out = familiarity.text_vectors(dev) if dev else None
    return {SLACK: model.learn_centres(vectors, groups, held_out, (choices or {}).get(SLACK, 1))}


def _give_features(
    model: Network, splits: Sequence[Sequence[WindowedText]], context: Context
) -> None:
    """Give the texts' windows the output of a frozen encoder, or of a probe's before tuning.

    It stays in memory, so that the trainings of all folds encode each text once.
    """
    if not isinstance(model.input, input_layers.FrozenEncoder | ProbeInput):
        return
    if not context.all_rows:
        for texts in splits:
            model.input.encode(texts)
        return
    if "features" not in context.shared:
        # All examples are encoded together, so that no result depends on which fold comes first.
        model.input.encode(every := model.tokenize(context.all_rows))
        context.shared["features"] = {id(text.source): text.windows for text in every}
    by_example = context.shared["features"]
    for text in (text for texts in splits for text in texts):
        for window, known in zip(text.windows, by_example[id(text.source)], strict=True):
            window.features = known.features


def predict_from_features(
    saved: Path, examples: Sequence[Example], features: Path, marginals: bool = False
) -> list[Prediction]:
    """Predict as the saved model would on raw text, but from its frozen encoder's cached output."""
    config = NetworkConfig.of(read_description(saved), saved)
    if config.probe:
        (model := untrained(config)).restore(saved)
        assert isinstance(model.input, ProbeInput)
        vector_cache.load(model.input, [features])
        return list(methods.predict_in_chunks(model, examples))
    index = FeatureIndex.read(features / INDEX)
    fits = config.conventions == index.conventions  # an earlier format's model may read otherwise
    model = untrained(config.model_copy(update={"feature_width": index.width if fits else None}))
    model.restore(saved)
    model.gives_marginals = marginals
    texts = iter(tokenize(model, examples, features if fits else None))
    parts = (list(islice(texts, len(chunk))) for chunk in chunks(examples))
    return [prediction for part in parts for prediction in model.predict_tokenized(part)]


def tokenize(
    model: Network, examples: Sequence[Example], cached: Path | None
) -> list[WindowedText]:
    """Cut examples into windows, or read those from the feature cache in the folder `cached`."""
    if not cached:
        return model.tokenize(examples)
    segment = units.unit_splitter(
        model.description.reading.language, model.description.reading.syllables
    )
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
    encoder, conventions = settings.checkpoint, Conventions()
    outputs, per_text = kind.output_config(train), kind.pools(settings.layers)
    if settings.layers.output == "spans":
        outputs["longest_span"] = _longest_span(settings.reading, train)
    if settings.vectors:
        table, vectors = _words(settings, settings.vectors, train)
    elif not encoder:
        entries = frequent(train, units.characters, network_config.MIN_CHARACTER_COUNT)
        table = EmbeddingShape(entries=entries, learned=len(entries) + 1, width=CHARACTER_WIDTH)
    else:
        encoder = hub_models.with_pooling_files(encoder) if per_text else encoder
        keys = per_text, settings.reading.prompt, settings.probe
        conventions = cached.conventions if cached else _conventions(encoder, *keys)
        may_have_head = settings.layers.pooling == "head" or (per_text and not conventions.sentence)
        if outputs.keys() & {"choices", "scale"} and settings.tunes_transformer and may_have_head:
            outputs["own_head"] = _has_own_head(settings, encoder)
    config = NetworkConfig(
        input=settings.input,
        table=table,
        checkpoint=encoder,
        conventions=conventions,
        precision=settings.schedule.precision,
        reading=settings.reading,
        layers=settings.layers,
        probe=settings.probe,
        depth=settings.depth,
        feature_width=cached.width if cached else None,
        **outputs,
    )
    torch.manual_seed(settings.seed)
    model = untrained(config, settings.schedule.dropout)
    if isinstance(model.input, input_layers.EncoderWithHead | ProbeInput):
        model.input.transformer.check()
    if vectors is not None and isinstance(layer := model.input, input_layers.EmbeddingInput):
        border = len(layer.learned) - 1
        layer.learned.data[1:].copy_(torch.from_numpy(vectors[:border]))
        layer.fixed.copy_(torch.from_numpy(vectors[border:]))
    return model


def _longest_span(reading: InputSettings, train: Sequence[Example]) -> int:
    """Return the most units of a span that is classified: a few more than train has shown."""
    split = units.unit_splitter(reading.language, reading.syllables)
    lengths = (len(split(span.of(one.text))) for one in train for span in one.spans or [])
    return min(LONGEST_TARGET, max(lengths, default=1) + 2)


def frozen_encoder(
    encoder: EncoderFiles,
    reading: InputSettings,
    precision: Precision,
    per_text: bool,
    probe: bool = False,
    device: str | None = None,
) -> "Transformer":
    """Load a pinned encoder for encoding texts. With `per_text`, a sentence encoder pools them."""
    from encoderlab.nn.pretrained.transformer import Transformer  # transformers is slow to import

    encoder = hub_models.with_pooling_files(encoder) if per_text else encoder
    conventions = _conventions(encoder, per_text, reading.prompt, probe)
    token_level = kinds.get(reading.kind).token_level
    return Transformer(encoder, reading, conventions, devices.find(device), precision, token_level)


def _conventions(
    files: EncoderFiles, per_text: bool, prompt: str | None, probe: bool
) -> Conventions:
    use = EncoderUse(per_text=per_text, probe=probe)
    return use.conventions(hub_models.folder_of(files), files, prompt)


def _has_own_head(settings: NetworkSettings, encoder: EncoderFiles) -> bool:
    """Tell whether the classifier can be transformers' own, which an export then loads as."""
    from encoderlab.nn.pretrained.loading import has_own_head  # transformers is slow to import

    has_one = has_own_head(hub_models.folder_of(encoder), encoder)
    if settings.layers.pooling == "head" and not has_one:
        raise InputError(
            f"{settings.name}: 'pooling: head' needs a masked language model for which "
            f"transformers has a classifier, and {encoder} is none. Remove that key."
        )
    return has_one


def _words(
    settings: NetworkSettings, path: Path, examples: Sequence[Example]
) -> tuple[EmbeddingShape, Floats]:
    """Load word vectors, with the training text's words first, since only those are trained."""
    from gensim.models import KeyedVectors  # slow to import

    stored = KeyedVectors.load_word2vec_format(str(path), binary=True)
    segment = units.word_splitter(settings.reading.language)
    used = set() if settings.layers.frozen else set(frequent(examples, segment, 1))
    learns = np.array([word in used for word in stored.index_to_key])
    order = np.argsort(~learns, kind="stable")
    entries, learned = [stored.index_to_key[index] for index in order], int(learns.sum()) + 1
    shape = EmbeddingShape(entries=entries, learned=learned, width=stored.vector_size)
    return shape, stored.vectors[order]
