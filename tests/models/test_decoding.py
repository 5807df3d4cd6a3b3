"""Each kind's saved model is decoded in a process that cannot import torch."""

import os
import pickle
import subprocess
import sys

import pytest
import torch

from encoderlab import kinds
from encoderlab.encoders.windowing import frequent
from encoderlab.methods.network_training import untrained
from encoderlab.models.network_config import EmbeddingShape, NetworkConfig
from encoderlab.text.examples import Example, Excerpt, Span
from encoderlab.text.units import characters
from support import HOME

DECODE = """
import pickle, sys
from pathlib import Path

sys.modules["torch"] = None

import safetensors.numpy
from encoderlab.models.base import WEIGHTS, read_description
from encoderlab.models.decoding.selection import decoder_for
from encoderlab.models.network_config import NetworkConfig

for folder in Path(sys.argv[1]).iterdir():
    config = NetworkConfig.of(read_description(folder), folder)
    decoder = decoder_for(config, safetensors.numpy.load_file(folder / WEIGHTS), marginals=True)
    predictions = decoder.predict(*pickle.loads((folder / "logits").read_bytes()))
    (folder / "predictions").write_bytes(pickle.dumps(predictions))
"""
TEXTS = ["去了西湖风景很好推荐西湖", "故宫人太多了"]
MODELS = [
    ("spans", {"output": "crf"}),
    ("spans", {"output": "targets", "lookup": True}),
    *((kind, {}) for kind in kinds.KINDS if not kinds.get(kind).searches),
]


def example(kind, number):
    text, place = TEXTS[number], {"start": 2, "end": 4}
    answer = {
        "spans": {"spans": [Span(**place, label="AB"[number])]},
        "tags": {"tokens": list(text), "tags": ["YN"[token == "湖"] for token in text]},
        "qa": {"question": "哪里", "answers": [Excerpt(**place)]},
        "classification": {"label": "AB"[number]},
        "aspects": {"aspects": {"VIEW": "AB"[number]}},
        "multilabel": {"labels": ["A", "B"][number:]},
        "regression": {"score": number},
    }[kind]
    return Example(id=str(number), text=text, **answer)


def random_network(kind, layers, examples):
    entries = frequent(examples, characters, 1)
    config = NetworkConfig(
        input="characters",
        table=EmbeddingShape(entries=entries, learned=len(entries) + 1, width=8),
        reading={"language": "zh", "kind": kind, "seq_len": 8, "questions": kind == "qa"},
        layers=layers,
        sharpness=0.5,
        **kinds.get(kind).output_config(examples),
    )
    model = untrained(config, device="cpu")
    for weight in model.parameters():
        weight.data.normal_()
    return model


@pytest.mark.slow
def test_every_kind_is_decoded_without_torch(tmp_path):
    torch.manual_seed(0)
    expected = {}
    for at, (kind, layers) in enumerate(MODELS):
        examples, folder = [example(kind, 0), example(kind, 1)], tmp_path / str(at)
        model = random_network(kind, layers, examples)
        model.targets(examples, texts := model.tokenize(examples))
        model.save(folder)
        model.gives_marginals = True
        expected[folder] = model.predict(examples)
        assert all(kinds.get(kind).field in found.answer for found in expected[folder])
        (folder / "logits").write_bytes(pickle.dumps((texts, model.scores(texts))))
    environment = os.environ | {"PYTHONPATH": str(HOME / "workflow")}
    subprocess.run([sys.executable, "-c", DECODE, tmp_path], check=True, env=environment)
    assert {x: pickle.loads((x / "predictions").read_bytes()) for x in expected} == expected
