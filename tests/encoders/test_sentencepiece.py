"""Checkpoints whose only tokenizer is a SentencePiece file, against sentencepiece itself."""

import random
import unicodedata
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

import encoderlab
from encoderlab.encoders.tokenization import load_tokenizer
from encoderlab.encoders.windowing import Subwords
from encoderlab.pipeline.stages.pretrained.publishing import PublishTokenizer
from encoderlab.text import units
from families import SIZES, edit
from support import HOME, cli, sentences

LINES = (HOME / "data/sample/vietnamese/corpus.txt").read_text(encoding="utf-8").splitlines()
DEBERTA = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "byte_fallback": True}
DEBERTA |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
# The file's name, by how much the class moves the ids, and how the file was trained.
FAMILIES = {
    "xlm-roberta": ("sentencepiece.bpe.model", 1, {"user_defined_symbols": "@user"}),
    "deberta-v2": ("spm.model", 0, DEBERTA),
}
ODD = [
    *"abc đẹp Nội,!<>/[]▁\t\n\u00a0\u200b\u3000😂西Ａ²™…“",
    "  ",
    "<s>",
    "</s>",
    "[SEP]",
    "<mask>",
]
ODD += ["👨‍👩‍👧", "❤️", "™️", "ｶﾞ", "1️⃣", "@user", "น้ำ", "\r\n"]


def stand_in(family, model_type):
    name, shift, keys = FAMILIES[family]
    (folder := Path("encoder")).mkdir()
    with (folder / name).open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*LINES, *sentences(50)]),
            model_writer=file,
            model_type=model_type,
            vocab_size=600,
            num_threads=1,
            minloglevel=2,
            **keys,
        )
    sizes = SIZES | {"vocab_size": 604, "intermediate_size": 32}
    transformers.AutoConfig.for_model(family, **sizes).save_pretrained(folder)
    original = sentencepiece.SentencePieceProcessor(str(folder / name))

    def encode(text):
        return [3 if i == original.unk_id() else i + shift for i in original.encode(text)]

    return folder, encode


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_ids_are_those_of_sentencepiece(project, family, model_type):
    folder, encode = stand_in(family, model_type)
    tokenizer, rng = load_tokenizer(folder, ""), random.Random(0)
    texts = [*LINES[:200], *(unicodedata.normalize("NFD", line) for line in LINES[:50])]
    texts += ["".join(rng.choices(ODD, k=rng.randint(0, 8))) for _ in range(500)]
    found = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    assert found == list(map(encode, texts))
    words = Subwords(units.spaced_words, tokenizer)("❤️  phở ngon ™️, Hà Nội")
    firsts = [tokenizer.decode(words.ids[anchor:]).strip()[0] for anchor in words.anchors]
    assert firsts[1:3] + firsts[-2:] == ["p", "n", "H", "N"]


@pytest.mark.slow
def test_a_bpe_like_visoberts_trains_and_plain_transformers_reads_its_export(project):
    folder, encode = stand_in("xlm-roberta", "bpe")
    config = transformers.AutoConfig.from_pretrained(folder)
    torch.manual_seed(0)
    weights = transformers.AutoModelForMaskedLM.from_config(config).state_dict()
    torch.save(weights, folder / "pytorch_model.bin")
    project.study({"encoder": str(folder)}, {"epochs": 6, "learning_rates": 0.005}, seq_lens=32)
    project.write("reviews.jsonl", [{"text": text} for text in sentences(150)])
    assert float(project.task(language="vi", names=["Hà Nội", "phở"]).table()[0]["value"]) > 90
    cli("export", "x", "out")
    plain = transformers.AutoTokenizer.from_pretrained("out")
    assert plain(LINES[:50])["input_ids"] == [[0, *encode(line), 2] for line in LINES[:50]]
    assert encoderlab.load("out").predict(LINES[:9]) == encoderlab.load("x").predict(LINES[:9])


@pytest.mark.parametrize("has_config", [True, False])
def test_a_bpe_in_tokenizer_json_under_xlm_rs_class_is_taken_as_it_is(project, has_config):
    folder, encode = stand_in("xlm-roberta", "bpe")
    load_tokenizer(folder, "").save_pretrained(folder)
    edit(folder / "tokenizer_config.json", tokenizer_class="XLMRobertaTokenizer")
    if not has_config:
        (folder / "tokenizer_config.json").unlink()
    tokenizer = load_tokenizer(folder, "")
    assert tokenizer.encode(LINES[0]) == [0, *encode(LINES[0]), 2]
    assert (tokenizer.pad_token_id, tokenizer.mask_token_id) == (1, 601)


def test_it_can_be_extended_by_parts_of_single_known_words(project):
    folder, _ = stand_in("xlm-roberta", "bpe")
    project.write("more.txt", "\n".join([*LINES[:100], *["có 西phở và 湖phở"] * 30]))
    entry = {"base": str(folder), "corpora": "c", "entries": 60}
    project.set(corpora={"c": {"files": "more.txt"}}, tokenizers={"k": entry})
    built = project.build(project.planner().pretrained(PublishTokenizer, "k")).folder
    new = (
        load_tokenizer(built, "").get_vocab().keys() - load_tokenizer(folder, "").get_vocab().keys()
    )
    assert len(new) > 30
    assert not [entry for entry in new if "<unk>" in entry or "▁" in entry[1:]]
