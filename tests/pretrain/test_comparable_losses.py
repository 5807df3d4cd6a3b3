"""Held-out text, weights, the validation loss and the table of tokenizers."""

import math
from collections import Counter
from pathlib import Path

import pytest
import torch
import transformers

from encoderlab.errors import InputError
from encoderlab.pipeline.planning.pretraining import corpora
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from encoderlab.pretrain import packing
from encoderlab.pretrain.blocks import Blocks
from encoderlab.pretrain.packed import Packed
from encoderlab.runs.pretraining import PretrainingReport, Validation
from support import articles, jsonl, token_ids


def test_no_copy_of_a_held_out_passage_is_trained_on(project, declare):
    texts = articles(40)
    copies = [f"{text.upper() if n % 2 else text} trang {n}" for n in range(25) for text in texts]
    project.write("corpus.txt", "\n".join(copies))
    job = project.supply(declare())
    [corpus] = Packed.read(job.tokens.output).corpora
    held_out = {row["text"].lower().partition(" trang ")[0][:60] for row in jsonl(corpus.held_out)}
    trained = packing.encoder_tokenizer(job.tokens.tokenizer).decode(token_ids(job.tokens)).lower()
    assert held_out
    assert {text[:60] for text in texts if text[:60] not in trained} == held_out


def test_a_corpus_of_one_text_holds_out_nothing_and_says_so(project, declare):
    project.write("corpus.txt", "\n".join(articles(1) * 30))
    report = PretrainingReport.read(project.build(declare()).output)
    assert report.held_out_loss is None
    assert "too few or too alike" in report.held_out_summary()


def test_shards_change_no_token(project, declare, monkeypatch):
    project.write("corpus.txt", "\n".join(articles(100)))
    job = project.supply(declare())
    whole = token_ids(job.tokens).tolist()
    monkeypatch.setattr(corpora, "SHARD_BYTES", 7000)
    sharded = project.supply(declare())
    assert sharded.key == job.key
    assert len(Packed.read(sharded.tokens.output).corpora[0].shards) > 4
    assert token_ids(sharded.tokens).tolist() == whole


def test_weights_set_each_corpus_s_share_and_repeat_no_block_early(project, declare):
    project.write("small.txt", "\n".join(articles(6)))
    project.set(corpora={"small": {"files": "small.txt"}}, encoders={"e": {"corpora": None}})
    job = project.supply(declare(corpora={"c": 1, "small": 3}, batch_size=1))
    tokenizer = packing.encoder_tokenizer(job.tokens.tokenizer)
    blocks = Blocks(job.corpora(tokenizer), tokenizer, job.settings)
    epoch = [blocks.batch(step)[0] for step in range(blocks.steps_per_epoch)]
    repeats = Counter(block.place for block in epoch if block.corpus == 1)
    assert repeats.total() / len(epoch) == pytest.approx(0.75, abs=0.01)
    assert len(repeats) == blocks.sizes[1]
    assert max(repeats.values()) - min(repeats.values()) <= 1


def test_the_validation_loss_is_the_pseudo_log_likelihood_of_each_byte(project, declare):
    texts = ["giá rẻ và phở ngon", "Huế xa và biển xanh"]
    project.write("news.txt", "\n".join(texts))
    before = project.build(declare())
    project.set(corpora={"news": {"files": "news.txt"}})
    assert declare(validation="news").key == before.key
    folder = project.build(project.planner().pretrained(PublishEncoder, "e")).folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, nats = transformers.AutoModelForMaskedLM.from_pretrained(folder), 0
    for text in texts:
        ids, words = (found := tokenizer(text))["input_ids"], found.word_ids()
        for at in range(1, len(ids) - 1):
            rest = [n >= at and words[n] == words[at] for n in range(len(ids))]
            masked = torch.tensor([ids]).masked_fill(torch.tensor(rest), tokenizer.mask_token_id)
            nats -= model(masked).logits[0, at].log_softmax(0)[ids[at]].item()
    expected = nats / math.log(2) / len("".join(texts).encode())
    assert Validation.read(folder / "validation.json").bits_per_byte == pytest.approx(
        expected, 0.05
    )


def test_a_validation_text_in_the_corpus_is_reported(project, declare):
    project.write("corpus.txt", "\n".join(articles(30, sentences=1)))
    project.write("news.txt", "\n".join(articles(2, sentences=1) + articles(3, 1, sentences=1)))
    project.set(corpora={"news": {"files": "news.txt"}}), declare(validation="news")
    folder = project.build(project.planner().pretrained(PublishEncoder, "e")).folder
    assert "learned from 2 of them" in Validation.read(folder / "validation.json").summary()


@pytest.mark.usefixtures("declare")
def test_a_table_of_tokenizers_shows_what_tokens_a_word_hide(project, tiny_bert):
    project.write("amharic.txt", "ሰላም ለዓለም\nእንዴት ነህ\n西湖\n")
    table = {"layout": "tokenizers", "tokenizers": ["k", str(tiny_bert)], "corpora": ["am", "c"]}
    project.set(corpora={"am": {"files": "amharic.txt", "title": "Amharic"}}, tables={"x": table})
    own, _, bert, _ = project.table()
    assert (own["unknown_share"], own["round_trip_share"]) == ("0.0", "1.0")
    figures = [float(bert[x]) for x in ("tokens_per_word", "unknown_share", "round_trip_share")]
    assert figures == pytest.approx([1, 4 / 6, 1 / 3])
    page = Path("results/tables/x.md").read_text(encoding="utf-8")
    assert all(part in page for part in ("k learned from c", "Amharic Unknown", "66.67"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"layout": "tokenizers", "tokenizers": "k"}, "'corpora' or 'tasks' to measure"),
        ({"tasks": "phoner", "models": "baseline", "corpora": "c"}, "needs 'layout: tokenizers'"),
        ({"layout": "tokenizers", "tokenizers": "k", "corpora": "d"}, "not declared under 'corp"),
        ({"models": "baseline"}, "'tasks' is missing"),
    ],
)
@pytest.mark.usefixtures("declare")
def test_tables_that_cannot_be_built(project, table, message):
    with pytest.raises(InputError, match=message):
        project.set(tables={"x": table}).planner()
