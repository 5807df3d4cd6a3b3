"""Stored results: those that were wrong train again, and saved models predict as they did."""

import json
import shutil
from pathlib import Path

import pytest
import transformers

import encoderlab
from encoderlab.errors import InputError
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.stages.pretraining import PublishEncoder
from families import byte_level_tokenizer, checkpoint, edit, labelled
from support import HOME, bare, require

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["format-3-decoder", "format-3-decoder-pairs"])
def test_a_decoder_that_was_saved_earlier_reads_as_it_did(name):
    """Its first tokens, no separator and no prefix space. The answers are that release's."""
    stored = json.loads((HOME / "tests/stored" / name / "answers.json").read_bytes())
    answers = encoderlab.load(HOME / "tests/stored" / name).predict(stored["texts"])
    assert [(bare(a), a["confidence"]) for a in answers] == [
        (bare(a), pytest.approx(a["confidence"], abs=5e-4)) for a in stored["answers"]
    ]


def as_from_an_earlier_release():
    for path in Path("results").rglob(corrections.SIGNATURE):
        path.unlink()


def encoder(name, tiny_bert):
    if name == "spaced":
        folder = checkpoint("roberta", byte_level_tokenizer())
        edit(folder / "tokenizer_config.json", add_prefix_space=True)
        return str(folder)
    kinds = {"classifier": transformers.AutoModelForSequenceClassification}
    family = "llama" if name == "decoder" else "bert"
    return str(checkpoint(family, tiny_bert, kinds.get(name, transformers.AutoModel)))


@pytest.mark.parametrize(
    ("name", "task", "keys", "was_wrong"),
    [
        ("plain", "spans", {}, False),
        ("plain", "pairs", {}, False),
        ("decoder", "spans", {"frozen": True}, True),
        ("decoder", "pairs", {}, True),
        ("decoder", "labels", {}, False),
        ("classifier", "labels", {}, True),
        ("classifier", "labels", {"pooling": "mean"}, False),
        ("classifier", "labels", {"frozen": True}, False),
        ("classifier", "spans", {}, False),
        ("spaced", "spans", {}, True),
        ("all-MiniLM-L6-v2", "labels", {"frozen": True}, True),
        ("all-MiniLM-L6-v2", "labels", {"frozen": True, "pooling": "mean"}, False),
    ],
    ids=str,
)
def test_only_what_was_wrong_trains_again_and_only_once(
    project, tiny_bert, name, task, keys, was_wrong
):
    on_hub = "MiniLM" in name
    model = {"encoder": f"sentence-transformers/{name}" if on_hub else encoder(name, tiny_bert)}
    project.study(model | keys, {"epochs": 1}, seq_lens=16)
    if task != "spans":
        labelled(project, pairs=task == "pairs")
    try:
        old = project.table()[0]["run"]
    except InputError as error:
        require(not on_hub, str(error))
        raise
    assert project.table()[0]["run"] == old
    as_from_an_earlier_release()
    assert project.trials()[0].is_finished() != was_wrong
    new = project.table()[0]["run"]
    assert (new != old) == was_wrong
    assert encoderlab.load(old).model.description
    shutil.rmtree("results/work")
    shutil.rmtree(".snakemake")
    assert str(project.planner().table("x").runs[0].selection.parent) == new


def test_a_wrong_run_is_noticed_on_a_machine_without_its_encoder(project, monkeypatch, tmp_path):
    model = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "frozen": True}
    [old] = labelled(project.study(model, {"epochs": 1}, seq_lens=64, long_texts="start")).trials()
    project.write(old.output, "{}")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    require(project.trials()[0].key != old.key, "the encoder's settings cannot be downloaded")
    assert not list(tmp_path.rglob("*.safetensors"))
    assert list(tmp_path.rglob("modules.json"))


def test_a_wrong_run_is_noticed_where_only_the_run_was_kept(project, tiny_bert):
    project.study({"encoder": encoder("decoder", tiny_bert)}, {"epochs": 1}, seq_lens=16)
    old = project.table()[0]["run"]
    as_from_an_earlier_release()
    shutil.rmtree("results/work")
    assert project.table()[0]["run"] != old


@pytest.mark.parametrize(
    ("family", "dropout", "was_wrong"),
    [
        ("modernbert", 0.1, True),
        ("modernbert", 0, False),
        ("distilbert", 0.1, False),
        ("bert", 0.3, False),
    ],
)
def test_pretraining_is_repeated_only_if_its_dropout_had_no_effect(
    project, tiny_bert, family, dropout, was_wrong
):
    def plan():
        return project.job(project.planner().pretrained(PublishEncoder, "e").needs()[0])

    base = checkpoint(family, tiny_bert, transformers.AutoModelForMaskedLM)
    project.set(encoders={"e": {"base": str(base), "epochs": 0, "block": 16, "dropout": dropout}})
    project.build(plan())
    as_from_an_earlier_release()
    assert plan().is_finished() != was_wrong
