import numpy as np
import pytest
import torch
import transformers

from encoderlab.models import transformer
from encoderlab.models.transformer import Transformer
from encoderlab.text.examples import Example
from encoderlab.training import building, features
from encoderlab.training.trial import cut_examples


@pytest.fixture
def encoded(monkeypatch):
    """The batches that reach an encoder; it fails at batch number `encoded.stop`."""

    class Calls(list):
        stop = None

    calls, real = Calls(), Transformer.features

    def counting(self, batch, precision):
        if len(calls) == calls.stop:
            raise KeyboardInterrupt
        calls.append(batch)
        return real(self, batch, precision)

    monkeypatch.setattr(Transformer, "features", counting)
    return calls


def test_cached_features_are_those_of_the_plain_encoder(project, frozen, tiny_bert):
    trial = project.supply(project.study(frozen).trials()[0])
    examples = Example.read_all(trial.train)
    tagger = building.build(trial, examples).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    plain = transformers.AutoModel.from_pretrained(tiny_bert).eval()
    cached = cut_examples(tagger, examples, trial.features["train"])
    live = tagger.cut(examples)
    tagger.input.prepare([text.windows[0] for text in live])
    for example, stored, fresh in zip(examples, cached, live, strict=True):
        with torch.no_grad():
            expected = plain(**tokenizer(example.text, return_tensors="pt")).last_hidden_state
        np.testing.assert_allclose(stored.windows[0].features, expected[0, 1:-1], atol=2e-3)
        np.testing.assert_array_equal(stored.windows[0].features, fresh.windows[0].features)


def test_a_grid_encodes_each_review_once_and_without_padding(project, frozen, encoded):
    project.study(frozen, {"learning_rates": [0.01, 0.02]}, seeds=[0, 1]).table()
    assert sum(map(len, encoded)) == 60
    assert all(len({len(window.ids) for window in batch}) == 1 for batch in encoded)


def test_encoding_resumes_from_the_last_whole_shard(project, frozen, encoded, monkeypatch):
    monkeypatch.setattr(transformer, "TOKENS_PER_BATCH", 1)
    job = project.build(project.study(frozen).trials()[0].features["train"])
    array, total = job.folder / features.ARRAY, len(encoded)
    whole = array.read_bytes()
    array.unlink()
    encoded.clear()
    encoded.stop = 2 * features.BATCHES_PER_SHARD + 3
    with pytest.raises(KeyboardInterrupt):
        project.build(job)
    assert not array.exists()
    encoded.clear()
    encoded.stop = None
    project.build(job)
    assert len(encoded) == total - 2 * features.BATCHES_PER_SHARD
    assert array.read_bytes() == whole


def test_deleted_features_are_made_again_by_the_trial_that_needs_them(project, frozen):
    trial = project.supply(project.study(frozen).trials()[0])
    array = trial.features["train"].folder / features.ARRAY
    whole = array.read_bytes()
    array.unlink()
    project.build(trial)
    assert array.read_bytes() == whole
