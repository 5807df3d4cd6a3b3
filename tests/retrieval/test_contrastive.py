"""Tuning has the loss of sentence-transformers, at any batch size, and no answer as a negative."""

import numpy as np
import pytest
import torch

import searches
from encoderlab.baselines.bm25 import TermIndex
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import Layers, Schedule
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.windowing import windows_of
from encoderlab.methods.base import EncoderUse
from encoderlab.methods.retrieval import dense
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.retrieval import contrastive_loop
from encoderlab.nn.retrieval.contrastive_loop import ContrastiveLoop
from encoderlab.retrieval.documents import Document, Documents
from encoderlab.retrieval.triples import Triples
from encoderlab.text.examples import Example
from support import interrupted


def test_a_query_that_is_a_document_too_is_not_its_own_negative():
    texts = {"a": "red fox runs", "b": "red fox sits", "c": "red hen sits"}
    pairs = [("a", "b"), ("b", "a"), ("c", "a")]
    train = [Example(id=x, text=texts[x], documents={y: 1, "c": 0}) for x, y in pairs]
    documents = Documents.temporary(Document(*item) for item in texts.items())
    triples = Triples.of(train, documents, lambda judged: TermIndex.of(judged, "en"))
    columns, _, allowed = triples.batch([0, 1, 2], triples.draw(np.random.default_rng(0)))
    for query, row in zip(triples.queries, allowed, strict=True):
        rivals = {triples.documents[at] for at, x in zip(columns, row, strict=True) if x}
        assert rivals == {*texts.values()} - {query}


def test_no_known_answer_and_no_document_of_another_split_is_a_negative():
    texts = {"a": "red fox", "copy": "red fox", "b": "red hen", "c": "red owl", "d": "blue cod"}
    texts["tested"] = "red red red"
    judged = [("red", {"a": 2, "b": 1, "d": 0}), ("owl", {"c": 1}), ("fox", {"copy": 1})]
    judged += [("red", {"gone": 1}), ("nothing", {"gone": 1})]
    train = [Example(id=str(at), text=x, documents=y) for at, (x, y) in enumerate(judged)]
    documents = Documents.temporary(Document(*item) for item in texts.items())
    triples = Triples.of(train, documents, lambda judged: TermIndex.of(judged, "en"))
    assert triples.queries == ["red", "owl", "fox"]
    assert [triples.documents[at] for at in triples.negatives[0]] == ["blue cod", "red owl"]
    answers = [{"red fox", "red hen"}, {"red owl"}, {"red fox"}]
    for seed in range(20):
        columns, wanted, allowed = triples.batch(
            [0, 1, 2], triples.draw(np.random.default_rng(seed))
        )
        shown = np.array([triples.documents[at] for at in columns])
        assert "red red red" not in shown
        for own, place, competing in zip(answers, wanted, allowed, strict=True):
            assert [x for x in shown[competing] if x in own] == [shown[place]]
            assert own >= {*shown[~competing]}


def gradients(encoder, positions, dropout):
    """The loss and the gradients of one batch, in which each query has its own two documents."""
    settings = NetworkSettings(
        name="t",
        reading=InputSettings(language="en", kind="retrieval", seq_len=16),
        seed=0,
        schedule=Schedule(precision="fp32"),
        learning_rate=1e-3,
        input="transformer",
        checkpoint=EncoderFiles(folder=encoder),
        layers=Layers(),
    )
    model = dense.build(settings, EncoderUse(tuned=True, per_text=True, searches=True))
    asked, told = [x for x, _ in searches.queries(12)], list(searches.documents().values())
    triples = Triples(asked, told, [{at: 1} for at in range(12)], [[at] for at in range(12, 24)])
    windows = (windows_of(model.windows(*own)) for own in [(asked, False), (told, True)])
    loop = ContrastiveLoop(settings, model, triples, *windows)
    model.train(dropout)
    torch.manual_seed(0)
    loss = loop.accumulate_gradients(loop.batches(0)[0], positions)
    found = {name: x.grad for name, x in model.input.encoder.named_parameters()}
    return loss / 12, found, [asked, told[:12], told[12:]]


def test_the_loss_and_its_gradients_are_those_of_sentence_transformers(encoder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    loss, ours, columns = gradients(encoder, 24, dropout=False)
    peer = SentenceTransformer(encoder, device="cpu").eval()
    theirs = MultipleNegativesRankingLoss(peer)([peer.preprocess(x) for x in columns], None)
    theirs.backward()
    assert loss.item() == pytest.approx(theirs.item(), abs=1e-5)
    wanted = dict(peer[0].auto_model.named_parameters())
    for name, gradient in ours.items():
        torch.testing.assert_close(gradient, wanted[name].grad, atol=1e-5, rtol=1e-3)


def test_a_batch_beyond_memory_has_the_same_gradients_also_with_dropout(encoder, monkeypatch):
    _, kept, _ = gradients(encoder, 24, dropout=True)
    monkeypatch.setattr(contrastive_loop, "CPU_BYTES_KEPT", 0)
    passes, real = [], contrastive_loop.checkpoint
    monkeypatch.setattr(
        contrastive_loop, "checkpoint", lambda *x, **y: passes.append(1) or real(*x, **y)
    )
    _, recomputed, _ = gradients(encoder, 24, dropout=True)
    assert len(passes) > 5
    torch.testing.assert_close(recomputed, kept)


def test_an_interrupted_trial_ends_with_the_same_weights_and_vectors(project, encoder):
    searches.study(project, searches.beir(project), {"m": {"encoder": encoder}})
    [trial] = project.set(recipes={"r": {"epochs": 2}}).trials()
    saved = [trial.folder / "model" / name for name in ("weights.safetensors", "vectors-0.npy")]
    project.build(trial)
    whole = [path.read_bytes() for path in saved]
    with interrupted(ContrastiveLoop, "accumulate_gradients", 11):
        trial.run()
    assert trial.resume_file().path.is_file()
    trial.run()
    assert [path.read_bytes() for path in saved] == whole


def test_a_large_collection_chooses_the_epoch_on_a_part_and_is_scored_whole(
    project, encoder, monkeypatch
):
    keys = searches.beir(project)
    extra = [
        {"_id": f"x{at}", "text": f"{x} d{y} d{y}"}
        for at, (x, y) in enumerate(searches.queries(200, 5))
    ]
    project.write("more.jsonl", extra)
    monkeypatch.setattr(dense, "MOST_PER_EPOCH", 10)
    keys["documents"] = [keys["documents"], "more.jsonl"]
    [trial] = searches.study(project, keys, {"m": {"encoder": encoder}}).trials()
    outcome = project.build(trial).outcome()
    assert outcome.dev["ndcg_at_10"] < outcome.epochs[outcome.best_epoch - 1].dev["ndcg_at_10"]
    assert len(np.load(trial.folder / "model/vectors-0.npy")) == 224
