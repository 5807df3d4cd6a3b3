"""`output: spans` classifies whole spans."""

import numpy as np
import pytest
import torch
import transformers

import encoderlab
from encoderlab.encoders.windowing import Window, WindowedText
from encoderlab.models.decoding.selection import decoder_for
from encoderlab.text.examples import Input
from encoderlab.text.units import characters
from support import cli, repeats_the_test, reviews, transformer


@pytest.fixture
def spans(project, tiny_bert):
    model = {"encoder": str(tiny_bert), "frozen": True, "output": "spans"}
    return project.study(model, {"epochs": 8, "learning_rates": 3e-3}, seq_lens=40)


@pytest.mark.parametrize("keys", [{}, {"folds": 3}, {"seq_len": 12}])
def test_it_learns_also_in_folds_and_windows(spans, keys):
    [cell, *_] = spans.task(**keys).table()
    assert float(cell["value"]) > 70
    texts = [row["text"] for row in spans.prepare()[0]["test"]]
    assert keys.get("folds") or repeats_the_test(encoderlab.load("x").predict(texts), cell["run"])


def test_a_spans_score_is_that_of_its_five_parts_whatever_the_padding(spans):
    spans.set(recipes={"r": {"epochs": 1}}).table()
    model = encoderlab.load("x").model.eval()
    states = torch.randn(1, 9, 32)
    with torch.no_grad():
        scores = model.head(states, torch.arange(9)[None] < 6)[0]
        first, last, inside, before, after = model.parts(
            (states[0] - model.centre) / model.spread
        ).chunk(5, 1)
        vector = first[3] + last[5] + inside[3:6].mean(0) + before[2] + model.lengths[2]
        assert after.any()  # The unit after this span is padding, and does not count.
        torch.testing.assert_close(
            scores[3, 2], model.output(torch.nn.functional.gelu(vector)), atol=1e-4, rtol=1e-4
        )
    assert scores[3, 3, 1] < -1000

    logits = np.full((4, 2, 2), [0.0, -20.0])
    logits[0, 1, 1], logits[1, 1, 1], logits[3, 0, 1] = 1, 2, -1
    window = Window(np.arange(4), np.arange(4), 0, slice(None))
    text = WindowedText(characters("一二三四"), [window], False, Input(text="一二三四"))
    config = model.description.model_copy(update={"sharpness": 1})
    [found] = decoder_for(config, {}).decode([text], {window: logits})
    assert [(span.start, span.end) for span in found.spans] == [(1, 3), (3, 4)]
    assert found.parts == pytest.approx([0.8808, 0.2689], abs=1e-4)


def test_a_frozen_encoder_gives_the_mean_of_its_upper_layers(tiny_bert, tmp_path):
    config = transformers.AutoConfig.from_pretrained(tiny_bert, num_hidden_layers=4)
    (theirs := transformers.BertModel(config).eval()).save_pretrained(tmp_path)
    (tokenizer := transformers.AutoTokenizer.from_pretrained(tiny_bert)).save_pretrained(tmp_path)
    ours = transformer(tmp_path, language="zh", seq_len=20, upper_layers=True)
    layers = theirs(
        **tokenizer("推荐西湖", return_tensors="pt"), output_hidden_states=True
    ).hidden_states
    found = ours.predict(ours.windower(Input(text="推荐西湖")).windows)
    torch.testing.assert_close(found, (layers[3] + layers[4])[:, 1:-1].detach() / 2)


@pytest.mark.slow
def test_it_votes_and_is_exported(spans):
    vote = {"method": "ensemble", "of": ["m", "baseline"]}
    assert spans.set(models={"v": vote}, tables={"x": {"models": ["m", "v"]}}).table()
    cli("export", "x", "out", "--model", "m", "--onnx", "--fp32")
    texts = [row["text"] for row in reviews(30, seed=2)]
    ours, theirs = (
        [[span["text"] for span in x["spans"]] for x in own.predict([*texts, "西"])]
        for own in (encoderlab.load("out"), encoderlab.load("x", model="m"))
    )
    assert ours == theirs
    assert any(ours)
