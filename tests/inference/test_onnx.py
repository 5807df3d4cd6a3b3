"""An export for ONNX Runtime gives torch's answers, for every kind and every network."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import encoderlab
import families
import generated
import searches
from encoderlab.errors import InputError
from encoderlab.inference.onnx_export import choosing, int8
from encoderlab.methods.ensemble import model as ensemble
from encoderlab.methods.student import teaching
from servers import served
from support import HOME, cli, require, reviews

pytestmark = pytest.mark.slow
FEW = {"epochs": 2, "learning_rates": 0.01}


@pytest.fixture(autouse=True)
def brief_timings(monkeypatch):
    monkeypatch.setattr("encoderlab.inference.measuring.LEAST_SECONDS", 0)


def close(value):
    match value:
        case dict():
            return {key: close(item) for key, item in value.items()}
        case list():
            return list(map(close, value))
    return pytest.approx(value, abs=3e-3) if isinstance(value, float) else value


def inputs(project):
    """The test rows as a user passes them, and then one long, one odd and one empty text."""
    rows = project.prepare()[0]["test"]
    rows += [rows[0] | {"text": x, "tokens": [*x]} for x in (rows[0]["text"] * 9, "[SEP] 𠮷", "")]
    if "question" in rows[0]:
        return [(row["question"], row["text"]) for row in rows]
    if "text_pair" in rows[0]:
        return [(row["text"], row["text_pair"]) for row in rows] + [(rows[0]["text"], "")]
    return [row["tokens" if "tags" in row else "text"] for row in rows]


def assert_same_answers(project):
    project.table()
    cli("export", "x", "out", "--onnx", "--fp32")
    texts, exported = inputs(project), encoderlab.load("out")
    expected = encoderlab.load("x").predict(texts)
    assert exported.predict(texts) == close(expected)
    assert exported.predict(texts[:1]) == close(expected[:1])
    stored = b"".join(x.read_bytes() for x in Path("out").rglob("*") if x.is_file())
    assert not any(folder in stored for folder in (bytes(project.folder), b"site-packages"))


@pytest.mark.parametrize("kind", ["multilabel", "regression", "tags", "qa"])
def test_tuned_encoders(project, tiny_bert, kind):
    project.study({"encoder": str(tiny_bert)}, FEW, seq_lens=24)
    assert_same_answers(generated.declare(project, kind, 60))


@pytest.mark.parametrize("context", ["bilstm", "bigru", "cnn-lstm", "self-attention"])
def test_context_layers(project, characters, context):
    assert_same_answers(project.study(characters | {"context": context}, FEW))


def test_word_vectors(project):
    project.study({"encoder": "word2vec", "frozen": True, "output": "crf"}, FEW)
    assert_same_answers(project.set(vectors={"word2vec": {"dimensions": 8, "min_count": 1}}))


def test_a_probe_on_pairs_with_a_prompt(project, tiny_bert):
    encoder = families.sentence_encoder(tiny_bert, dense="Tanh")
    project.study({"encoder": str(encoder), "method": "probe", "prompt": "[MASK]西湖"}, seq_lens=24)
    assert_same_answers(families.labelled(project, pairs=True))


@pytest.mark.parametrize("family", ["modernbert", "gpt2", "t5"])
def test_other_families_on_aspects(project, family):
    encoder = families.checkpoint(family, families.byte_level_tokenizer())
    project.study({"encoder": str(encoder)}, FEW, seq_lens=40)
    rows = [
        {"text": x["text"], "aspects": {x["target"]: "ab"[len(x["text"]) % 2]}} for x in reviews(60)
    ]
    project.write("reviews.jsonl", rows)
    assert_same_answers(project.task(kind="aspects"))


def test_an_ensemble_saves_its_frozen_encoder_once(project, frozen, monkeypatch):
    monkeypatch.setattr(
        "encoderlab.models.ensemble.voting.best_weights", lambda *_: [0.4, 0.3, 0.3]
    )
    monkeypatch.setattr(ensemble, "max", lambda tried, key: next(iter(tried)), raising=False)
    members = {"crf": frozen, "targets": frozen | {"output": "targets", "lookup": True}}
    project.study({"method": "ensemble", "of": [*members, "baseline"]}, FEW, seq_lens=24)
    assert_same_answers(project.set(models=members))
    assert len(json.loads(Path("out/model.json").read_bytes())["members"]) == 3
    assert [len([*Path("out").rglob(x)]) for x in ("encoder.onnx", "head.onnx")] == [1, 2]


@pytest.fixture
def classifier(project, tiny_bert):
    project.study({"encoder": str(tiny_bert)}, {"epochs": 8, "learning_rates": 3e-3}, seq_lens=40)
    assert float(families.labelled(project, count=400).table()[0]["dev_value"]) > 90


@pytest.mark.usefixtures("classifier")
def test_int8_is_kept_if_it_is_faster_and_as_good(project, monkeypatch):
    speeds, measure = [], choosing.measure_speed

    def export(folder, *given):
        speeds[:] = given
        said = cli("export", "x", folder, "--onnx")
        return said, b"MatMulInteger" in Path(folder, "encoder.onnx").read_bytes()

    def timed(*arguments):
        return measure(*arguments).model_copy(update={"texts_per_second": speeds.pop(0)})

    monkeypatch.setattr(choosing, "measure_speed", timed)
    assert export("kept", 1, 2, 3)[1]
    assert "| ONNX Runtime, int8 |" in Path("kept/README.md").read_text(encoding="utf-8")
    texts, model = inputs(project), encoderlab.load("kept")
    together = model.predict(texts)
    assert [model.predict([text])[0] for text in texts] == close(together)
    assert [x["label"] for x in together] == [
        x["label"] for x in encoderlab.load("x").predict(texts)
    ]
    said, is_int8 = export("slow", 1, 3, 2)
    assert ("was no faster" in said, is_int8) == (True, False)
    monkeypatch.setattr(int8, "LARGEST_WEIGHT", 0.4)
    said, is_int8 = export("worse", 1, 2, 3)
    assert ("was worse on dev" in said, is_int8) == (True, False)


def test_a_baseline_needs_no_export_for_onnx(project):
    project.study({"baseline": True}).table()
    with pytest.raises(InputError, match="has no network"):
        cli("export", "x", "out", "--onnx")
    assert not Path("out").exists()


@pytest.mark.usefixtures("classifier")
def test_an_export_answers_in_a_small_environment_without_torch(project, monkeypatch):
    page = (HOME / "docs/reference/production.md").read_text(encoding="utf-8")
    [install] = re.findall(r"^pip (install .*)", page, re.M)
    subprocess.run([sys.executable, "-m", "venv", "small"], check=True)
    python, program = (project.folder / "small/bin" / name for name in ("python", "encoderlab"))
    done = subprocess.run([python, "-m", "pip", *install.split()], cwd=HOME, capture_output=True)
    require(not done.returncode, f"needs a package index: {done.stderr[-300:]}")
    assert sum(x.lstat().st_size for x in Path("small").rglob("*")) < 300e6
    student = {"method": "student", "teacher": "m"}
    project.set(models={"s": student}, tables={"x": {"models": ["m", "s"]}})
    monkeypatch.setattr(teaching, "choose_threshold", lambda *_: 1.01)
    project.table()
    cli("export", "x", "out", "--model", "s", "--onnx")
    texts = inputs(project)[:9]
    project.write("new.csv", "\n".join(["id;text", *(f"7;{text}" for text in texts)]))
    env = {"PATH": os.defpath, "HOME": str(home := project.folder / "home")}
    run = partial(subprocess.run, env=env, capture_output=True, encoding="utf-8")
    assert not run([program, "predict", "out", "new.csv", "-o", "a.xlsx"]).returncode
    expected = encoderlab.load("out").predict(texts)
    with served("out", command=[program], env=env) as server:
        assert server.post(texts=texts).json() == {"predictions": expected}
    assert (
        "only for exports that were made with --onnx"
        in run([program, "predict", "x", "new.csv"]).stderr
    )
    searches.keep_both_members(monkeypatch)
    models = searches.four_rows(searches.write_encoder(project.folder / "encoder"))
    table = {"tasks": ["r"], "models": ["both"], "seq_lens": [16], "recipe": "brief"}
    project.set(tasks={"r": searches.beir(project)}, models=models, tables={"y": table})
    project.set(recipes={"brief": searches.RECIPE | {"epochs": 1}}).table("y")
    cli("export", "y", "search", "--onnx", "--fp32")
    with served("search", "--documents", "beir/corpus.jsonl", command=[program], env=env) as server:
        [found] = server.post(texts=["d3 d3"]).json()["predictions"]
    assert {one["id"] for one in found["documents"][:2]} == {"doc3", "doc15"}
    assert not home.exists()  # where ONNX Runtime's telemetry would keep its identifier
