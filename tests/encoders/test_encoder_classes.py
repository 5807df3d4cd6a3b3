"""Tiny local checkpoints with the classes and tokenizers of the published encoders."""

import importlib.util
import json
import unicodedata
from pathlib import Path

import pytest
import torch
import transformers

import encoderlab
from encoderlab.encoders.tokenization import load_tokenizer
from encoderlab.pipeline.stages.pretrained.publishing import PublishTokenizer
from encoderlab.text.examples import Input
from encoderlab.text.segmenters import SEGMENTERS
from support import PHRASES, require, sentences, transformer

WORDS = ["Hà_Nội", *" ".join(PHRASES).split(), "và", "."]
PIECES = [("▁" + word, -1.0) for word in WORDS]


def bamibert(project, folder):
    project.write("corpus.txt", "\n".join(sentences(50)))
    entry = {"corpora": "c", "entries": 100}
    project.set(corpora={"c": {"files": "corpus.txt"}}, tokenizers={"k": entry})
    built = project.build(project.planner().pretrained(PublishTokenizer, "k")).folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(built)
    tokenizer.save_pretrained(folder)
    path = folder / "tokenizer_config.json"
    misnamed = json.loads(path.read_bytes()) | {"tokenizer_class": "XLMRobertaTokenizer"}
    path.write_text(json.dumps(misnamed))
    assert load_tokenizer(folder, "").encode("phở ngon") == tokenizer.encode("phở ngon")
    return "roberta"


def phobert(project, folder):
    merges = [
        f"{word[:at]} {word[at]}{'</w>' * (at == len(word) - 1)} 1"
        for word in WORDS
        for at in range(1, len(word))
    ]
    paths = [
        str(project.write(name, "\n".join(dict.fromkeys(lines)) + "\n"))
        for name, lines in [("vocab.txt", [f"{word} 1" for word in WORDS]), ("bpe.codes", merges)]
    ]
    transformers.PhobertTokenizer(*paths).save_pretrained(folder)
    assert not load_tokenizer(folder, "").is_fast
    return "roberta"


def videberta(project, folder):
    special = [(token, 0.0) for token in ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]")]
    transformers.DebertaV2Tokenizer(vocab=special + PIECES).save_pretrained(folder)
    return "deberta-v2"


def visobert(project, folder):
    special = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    transformers.XLMRobertaTokenizer(vocab=special + PIECES).save_pretrained(folder)
    return "xlm-roberta"


def checkpoint(project, like):
    folder = Path("encoder")
    model_type, tokenizer = like(project, folder), load_tokenizer(folder, "")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        num_hidden_layers=1,
        **sizes,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    if like is visobert:  # it has only .bin weights
        config.save_pretrained(folder)
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    else:
        model.save_pretrained(folder)
    return folder


@pytest.fixture
def segmenter():
    require(importlib.util.find_spec("python_rdrsegmenter"), "needs the segmenter extra and Java")


@pytest.mark.parametrize(
    ("like", "segmented"),
    [(bamibert, False), (visobert, False), (phobert, False), (phobert, True), (videberta, True)],
)
@pytest.mark.slow
def test_each_class_learns_spans_on_the_same_gold(project, request, like, segmented):
    model = {"encoder": str(checkpoint(project, like))}
    if segmented:
        request.getfixturevalue("segmenter")
        model["segmenter"] = "rdrsegmenter"
    project.study(model, {"epochs": 6, "learning_rates": 0.005}, seq_lens=12)
    project.write("reviews.jsonl", [{"text": text} for text in sentences(150)])
    cell = project.task(language="vi", names=["Hà Nội", "phở"]).table()[0]
    assert float(cell["value"]) > 90
    text = unicodedata.normalize("NFD", "hoà bình và Hà Nội đẹp .")
    [answer] = encoderlab.load(cell["run"]).predict([text])
    assert [span["text"] for span in answer["spans"]] == [unicodedata.normalize("NFD", "Hà Nội")]


def test_words_keep_their_offsets_although_tone_marks_move(segmenter):
    text = "Hoà bình_ở  Hà Nội 😂 ngày 12/3, COVID-19."
    rdrsegmenter = SEGMENTERS["rdrsegmenter"]
    words = rdrsegmenter.words(text)
    assert [text[word.start : word.end] for word in words] == [
        *("Hoà bình", "_", "ở", "Hà Nội", "😂", "ngày", "12/3", ",", "COVID-19", ".")
    ]
    assert [word.text for word in words[3:5]] == ["Hà_Nội", "😂"]
    assert rdrsegmenter.words("hòa bình")[0].text == rdrsegmenter.words("hoà bình")[0].text


def test_pyvis_words_are_its_own_and_keep_their_offsets():
    require(importlib.util.find_spec("pyvi"), "needs the segmenter extra")
    text = "Sinh viên_ở  Hà Nội 😂 ngày 12/3, COVID-19 và trường đại học."
    words = SEGMENTERS["pyvi"].words(text)
    assert [text[word.start : word.end] for word in words] == [
        *("Sinh viên", "_", "ở", "Hà Nội", "😂", "ngày", "12/3", ",", "COVID-19", "và"),
        *("trường", "đại học", "."),
    ]
    from pyvi import ViTokenizer

    for sentence in sentences(30):
        ours = [word.text for word in SEGMENTERS["pyvi"].words(sentence)]
        assert ours == ViTokenizer.tokenize(sentence).split()


def test_videberta_can_read_pyvis_words_and_the_caption_says_so(project):
    require(importlib.util.find_spec("pyvi"), "needs the segmenter extra")
    model = {"encoder": str(checkpoint(project, videberta)), "segmenter": "pyvi"}
    project.study(model, {"epochs": 6, "learning_rates": 0.005}, seq_lens=12)
    project.write("reviews.jsonl", [{"text": text} for text in sentences(150)])
    assert float(project.task(language="vi", names=["Hà Nội", "phở"]).table()[0]["value"]) > 90
    assert "on PyVi's words" in Path("results/tables/x.md").read_text(encoding="utf-8")


def test_the_syllables_of_a_segmented_word_share_its_token(project, segmenter):
    reading = {"language": "vi", "segmenter": "rdrsegmenter", "seq_len": 8}
    cutter = transformer(checkpoint(project, phobert), **reading).windower
    [window] = cutter(Input(text="và Hà Nội .")).windows
    assert window.anchors.tolist() == [0, 1, 1, 2]
