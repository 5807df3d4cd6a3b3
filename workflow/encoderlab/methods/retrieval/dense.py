"""Build a dual encoder for a task, and tune it if it is not frozen."""

import torch

from encoderlab.baselines.bm25 import TermIndex
from encoderlab.downloads import hub_models
from encoderlab.encoders.windowing import windows_of
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse, predict_in_chunks
from encoderlab.methods.fitting import Context, Examples, Fitted, outcome_of
from encoderlab.methods.network_training import EPOCH, untrained
from encoderlab.methods.warm_start import adopt_encoder
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.retrieval.contrastive_loop import ContrastiveLoop
from encoderlab.nn.retrieval.dual_encoder import DualEncoder
from encoderlab.retrieval.documents import Documents
from encoderlab.retrieval.triples import Triples
from encoderlab.runs.results import Outcome
from encoderlab.scoring.metrics import Scores
from encoderlab.text.examples import SavedPrediction

MOST_PER_EPOCH = 20_000  # documents that dev does not judge, among which it chooses the epoch


def build(settings: NetworkSettings, use: EncoderUse) -> DualEncoder:
    assert settings.checkpoint
    files = settings.checkpoint
    files = hub_models.with_pooling_files(files) if use.per_text else files
    config = NetworkConfig(
        input=settings.input,
        checkpoint=files,
        conventions=use.conventions(hub_models.folder_of(files), files, settings.reading.prompt),
        precision=settings.schedule.precision,
        reading=settings.reading,
        layers=settings.layers,
    )
    torch.manual_seed(settings.seed)
    model = untrained(config)
    assert isinstance(model, DualEncoder)
    model.transformer.check()
    return model


def fit(
    settings: NetworkSettings,
    use: EncoderUse,
    kind: Kind,
    train: Examples,
    dev: Examples,
    context: Context,
) -> Fitted:
    """Return a model with its scores on dev. It has all documents, or none if they come later."""
    assert context.searched
    model, (documents, encoded, is_indexed_later) = build(settings, use), context.searched
    outcome, seconds, precision = outcome_of(kind, settings), None, settings.schedule.precision
    if use.tuned:
        outcome, loop = _tune(model, settings, kind, train, dev, documents, context)
        seconds, precision = loop.resumer.seconds, loop.optimiser.precision
        if outcome.diverged:
            return Fitted(None, outcome, [], {}, seconds)
    saved = list[SavedPrediction]()
    if is_indexed_later:
        model.documents = None
        outcome = outcome.model_copy(update={"dev_is_on_sample": bool(outcome.sampled_documents)})
    else:
        if model.documents is not documents or outcome.best_epoch != len(outcome.epochs):
            model.index(documents, encoded)
        saved += map(SavedPrediction.of, dev, predict_in_chunks(model, dev))
        outcome = outcome.model_copy(update={"dev": kind.score(dev, saved) if dev else {}})
    choices: dict[str, float] = {EPOCH: outcome.best_epoch or 0}
    return Fitted(model, outcome, saved, choices, seconds, model.device.described(precision))


def _tune(
    model: DualEncoder,
    settings: NetworkSettings,
    kind: Kind,
    train: Examples,
    dev: Examples,
    documents: Documents,
    context: Context,
) -> tuple[Outcome, ContrastiveLoop]:
    language = settings.reading.language
    triples = Triples.of(train, documents, lambda texts: TermIndex.of(texts, language))
    if len(triples.documents) < 2 or not triples.queries:
        raise InputError(
            f"{settings.name}: the training split judges fewer than two documents, so there is "
            "nothing to tell apart. Add queries with other answers."
        )
    if settings.start:
        adopt_encoder(model, settings.start)
    queries = windows_of(model.windows(triples.queries, are_documents=False))
    passages = windows_of(model.windows(triples.documents, are_documents=True))
    pool = documents.thinned(dev, MOST_PER_EPOCH)

    def evaluate() -> Scores:
        model.index(pool)
        return kind.score(dev, list(predict_in_chunks(model, dev)))

    with model.input.learning_from([*queries, *passages]):
        model.transformer.stop_replaying()  # A replayed pass would overwrite the one before it.
        texts = triples, queries, passages
        loop = ContrastiveLoop(settings, model, *texts, context.resume, context.events)
        if context.choices:
            return loop.run_without_dev(round(context.choices[EPOCH])), loop
        sampled = {"sampled_documents": 0 if pool is documents else len(pool)}
        return loop.run(evaluate).model_copy(update=sampled), loop
