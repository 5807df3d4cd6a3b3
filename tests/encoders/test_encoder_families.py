"""Decoders, T5, old heads and checkpoints that cannot work."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import pre_tokenizers

import encoderlab
from encoderlab.encoders import traits
from encoderlab.encoders.tokenization import load_tokenizer
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from encoderlab.text.examples import Input
from families import byte_level_tokenizer, checkpoint, edit, labelled
from support import cli, repeats_the_test, transformer


@pytest.mark.parametrize(
    ("family", "frozen"),
    [("t5", False), ("t5", True), ("xlnet", False), ("modernbert", False), ("llama", False)],
)
@pytest.mark.slow
def test_each_family_learns_spans_and_its_export_repeats_the_test(
    project, tiny_bert, family, frozen
):
    kind = transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModel
    model = {"encoder": str(checkpoint(family, tiny_bert, kind))}
    model |= {"frozen": True, "context": "bilstm"} if frozen else {}
    recipe = {"epochs": 25 if family == "t5" else 10, "learning_rates": 0.02}
    cell = project.study(model, recipe, seq_lens=64).table()[0]
    assert float(cell["value"]) > 70
    cli("export", "x", "out")
    shutil.rmtree(family)
    texts = [example["text"] for example in project.prepare()[0]["test"]]
    assert repeats_the_test(encoderlab.load("out").predict(texts), cell["run"])
    caption = Path("results/tables/x.md").read_text(encoding="utf-8")
    assert ("m: a decoder, which reads only leftwards" in caption) == (family == "llama")


def test_t5_gives_the_states_of_its_encoder(project, tiny_bert):
    folder = checkpoint("t5", tiny_bert, transformers.AutoModelForSeq2SeqLM)
    ours = transformer(folder, language="zh", seq_len=2000)
    whole = transformers.T5ForConditionalGeneration.from_pretrained(folder)
    expected = whole.encoder(torch.tensor([ours.tokenizer.encode("推荐西湖")])).last_hidden_state
    found = ours.predict(ours.windower(Input(text="推荐西湖")).windows)
    torch.testing.assert_close(found, expected[:, 1:-1])


@pytest.mark.parametrize(
    ("family", "keys"),
    [
        *(
            (name, {})
            for name in ["bert", "xlnet", "modernbert", "eurobert", "gpt2", "llama", "bart"]
        ),
        ("bert", {"is_decoder": True}),
        ("llama", {"is_causal": False}),
    ],
    ids=str,
)
def test_a_decoder_is_known_by_its_files_as_by_its_behaviour(project, tiny_bert, family, keys):
    folder = checkpoint(family, tiny_bert, **keys)
    network = transformers.AutoModel.from_pretrained(folder)
    first, second = (network(torch.tensor([[7, 8, last]]))[0][0, 0] for last in (9, 10))
    assert traits.is_decoder(folder) == torch.equal(first, second)


@pytest.mark.parametrize(("language", "text"), [("vi", "phở ngon, Huế đẹp"), ("zh", "去西湖 a")])
def test_a_decoder_reads_each_unit_at_its_last_token(project, language, text):
    ours = transformer(checkpoint("gpt2", byte_level_tokenizer()), language=language, seq_len=64)
    cut = ours.windower(Input(text=text))
    [window] = cut.windows
    read = [ours.tokenizer.decode(window.ids[: anchor + 1]) for anchor in window.anchors]
    assert read == [text[: unit.end] for unit in cut.units]
    assert len(window.ids) > len(cut.units) + 3


def test_a_decoder_gets_a_separator_in_a_pair(project):
    folder = checkpoint("gpt2", byte_level_tokenizer())
    ours = transformer(folder, language="vi", kind="classification", seq_len=64)
    [window] = ours.windower(Input(text="phở", text_pair="ngon")).windows
    assert ours.tokenizer.decode(window.ids) == "phở<|end|>ngon"


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "modernbert"])
def test_an_old_head_is_never_reused(project, tiny_bert, family, labels):
    kind = transformers.AutoModelForSequenceClassification
    folder = checkpoint(family, tiny_bert, kind, num_labels=labels)
    old = kind.from_pretrained(folder)
    head = [name for name in old.state_dict() if not name.startswith(old.base_model_prefix + ".")]
    for name in head:
        old.get_parameter(name).data.fill_(7)
    old.save_pretrained(folder)
    drawn = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        drawn.append(transformer(folder, classes=2, language="zh", seq_len=8).network.state_dict())
    assert max(drawn[0][name].abs().max() for name in head) <= 1
    assert not torch.equal(*(own[head[-2]] for own in drawn))
    body = old.state_dict().keys() - head
    assert all(torch.equal(drawn[0][name], old.state_dict()[name]) for name in body)


def test_the_pretrained_part_of_modernberts_head_is_kept(project, tiny_bert):
    folder = checkpoint("modernbert", tiny_bert, transformers.AutoModelForMaskedLM)
    network = transformer(folder, classes=2, language="zh", seq_len=8).network
    stored = transformers.AutoModelForMaskedLM.from_pretrained(folder)
    assert torch.equal(network.head.dense.weight, stored.head.dense.weight)


def test_an_old_problem_type_does_not_reach_the_export(project, tiny_bert):
    kind = transformers.AutoModelForSequenceClassification
    folder = checkpoint("bert", tiny_bert, kind, problem_type="multi_label_classification")
    labelled(project.study({"encoder": str(folder)}, {"epochs": 1}, seq_lens=64)).table()
    cli("export", "x", "out")
    [theirs] = transformers.pipeline("text-classification", "out")("西湖")
    [ours] = encoderlab.load("x").predict(["西湖"])
    assert theirs["score"] == pytest.approx(ours["confidence"], abs=1e-4)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(
    ("family", "keys", "reason"),
    [
        ("canine", {}, "'canine', cannot serve as a text encoder: it has no table"),
        ("pegasus", {}, "'pegasus', cannot serve as a text encoder: it fails on a plain text"),
        ("bert", {"auto_map": {"AutoModel": "own.AlibiModel"}}, r"own code \(own.AlibiModel\)"),
        (
            "bert",
            {
                "auto_map": {
                    "AutoConfig": "a.BertConfig",
                    "AutoModelForMaskedLM": "a.BertForMaskedLM",
                }
            },
            "needs its own code",
        ),
    ],
    ids=["canine", "pegasus", "own class", "own class of the usual name"],
)
def test_what_cannot_work_is_refused_before_training(
    project, tiny_bert, family, keys, reason, frozen
):
    edit(checkpoint(family, tiny_bert) / "config.json", **keys)
    with pytest.raises(InputError, match=reason):
        project.study({"encoder": family, "frozen": frozen}, seq_lens=16).table()
    assert not list(Path("results").rglob("*.f16")) + list(Path("results").rglob("trial.json"))


def test_a_model_of_text_and_images_is_refused(project, tiny_bert):
    transformers.CLIPConfig().save_pretrained(shutil.copytree(tiny_bert, "clip"))
    with pytest.raises(InputError, match="'clip', cannot serve as a text encoder: it is made of"):
        project.study({"encoder": "clip"}).table()


def test_a_family_that_transformers_has_taken_in_loads_despite_its_old_code(project, tiny_bert):
    named = {"AutoConfig": "configuration_eurobert.EuroBertConfig"}
    named |= {"AutoModel": "modeling_eurobert.EuroBertModel"}
    edit(checkpoint("eurobert", tiny_bert) / "config.json", auto_map=named)
    assert project.study({"encoder": "eurobert"}, {"epochs": 1}, seq_lens=16).table()


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("family", ["modernbert", "distilbert", "eurobert"])
def test_dropout_reaches_an_encoder_that_is_continued(project, tiny_bert, family, dropout):
    base = checkpoint(family, tiny_bert, transformers.AutoModelForMaskedLM)
    project.set(encoders={"e": {"base": str(base), "epochs": 0, "block": 16, "dropout": dropout}})
    folder = project.build(project.planner().pretrained(PublishEncoder, "e")).folder
    network, ids = transformers.AutoModel.from_pretrained(folder).train(), torch.arange(5, 25)[None]
    assert torch.equal(network(ids)[0], network(ids)[0]) == (dropout == 0)


def test_add_prefix_space_puts_no_space_between_the_pieces_of_an_earlier_step(project):
    tokenizer = byte_level_tokenizer()
    steps = [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.save_pretrained(folder := Path("spaced"))
    edit(folder / "tokenizer_config.json", add_prefix_space=True)
    assert load_tokenizer(folder, "").encode("năm 2019") == tokenizer.encode("năm 2019")


def test_add_prefix_space_is_followed_and_survives_saving(project):
    tokenizer = byte_level_tokenizer()
    tokenizer.save_pretrained(folder := Path("spaced"))
    edit(folder / "tokenizer_config.json", add_prefix_space=True)
    load_tokenizer(folder, "").save_pretrained("again")
    expected = tokenizer.encode(" phở ngon")
    assert expected != tokenizer.encode("phở ngon")
    assert load_tokenizer(folder, "").encode("phở ngon") == expected
    assert transformers.AutoTokenizer.from_pretrained("again").encode("phở ngon") == expected
    assert json.loads(Path("again/tokenizer.json").read_bytes())["pre_tokenizer"][
        "add_prefix_space"
    ]
