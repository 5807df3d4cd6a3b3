"""Generated retrieval tasks, and a tiny encoder that knows their words."""

import json
import random

import torch
import transformers

from encoderlab.methods.ensemble import model as ensemble

TOPICS = 12
FILLERS = [f"f{number}" for number in range(40)]
ASKED, TOLD = ([f"{letter}{number}" for number in range(TOPICS)] for letter in "qd")
PROMPTS = {"query": "query: ", "document": "passage: "}
BM25 = {"baseline": True}
RECIPE = {"epochs": 6, "batch_size": 12, "learning_rates": [5e-3], "precision": "fp32"}


def write_encoder(folder, **settings):
    """A random BERT. With `settings`, it is a sentence encoder that has them in its config."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", "passage", ":"]
    words += [*FILLERS, *ASKED, *TOLD]
    transformers.BertTokenizer(vocab={x: at for at, x in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(vocab_size=len(words), num_hidden_layers=1, **shape)
    model = transformers.BertForMaskedLM(config)
    model.bert.embeddings.position_embeddings.weight.data *= 0.1
    model.save_pretrained(folder)
    if settings:
        modules = [("Transformer", ""), ("Pooling", "1_Pooling")]
        listed = [
            {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{x}"}
            for at, (x, path) in enumerate(modules)
        ]
        pooling = {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": True}
        pooling["include_prompt"] = settings.pop("include_prompt", True)
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
        (folder / "modules.json").write_text(json.dumps(listed))
        (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    return str(folder)


def documents(seed=0):
    """Two documents on each topic, by id."""
    draw = random.Random(seed)
    return {
        f"doc{at}": " ".join([*[TOLD[at % TOPICS]] * 3, *draw.sample(FILLERS, 3 + at % 5)])
        for at in range(2 * TOPICS)
    }


def queries(count, seed=0):
    """Each query's text and topic. Every third has its documents' word, and the others do not."""
    draw = random.Random(seed + 1)
    return [
        (
            " ".join(
                [(ASKED if draw.random() > 1 / 3 else TOLD)[at % TOPICS]] * 2
                + draw.sample(FILLERS, 2)
            ),
            at % TOPICS,
        )
        for at in range(count)
    ]


def beir(project, folder="beir", seed=0):
    """Write BEIR's layout, and return the task's keys."""
    texts = documents(seed).items()
    project.write(f"{folder}/corpus.jsonl", [{"_id": x, "title": "", "text": y} for x, y in texts])
    every = list(enumerate(queries(180, seed)))
    project.write(f"{folder}/queries.jsonl", [{"_id": f"q{at}", "text": x} for at, (x, _) in every])
    for split, own in {"train": every[:96], "dev": every[96:132], "test": every[132:]}.items():
        rows = [f"q{at}\tdoc{x}\t2\nq{at}\tdoc{x + TOPICS}\t1\n" for at, (_, x) in own]
        project.write(f"{folder}/qrels/{split}.tsv", "query-id\tcorpus-id\tscore\n" + "".join(rows))
    keys = {"kind": "retrieval", "language": "en", "documents": f"{folder}/corpus.jsonl"}
    keys["queries"] = f"{folder}/queries.jsonl"
    return keys | {split: f"{folder}/qrels/{split}.tsv" for split in ("train", "dev", "test")}


def sheet(project, name="faq.csv", count=96, seed=0):
    """Write questions beside their answers, and return the task's keys."""
    texts = documents(seed)
    rows = [f"{text},{texts[f'doc{topic}']}\n" for text, topic in queries(count, seed)]
    project.write(name, "Question,Answer\n" + "".join(rows))
    columns = {"query": "Question", "text": "Answer"}
    return {"kind": "retrieval", "language": "en", "files": name, "columns": columns}


def study(project, task, models, **table):
    own = {"tasks": ["t"], "models": list(models), "seq_lens": [16], "recipe": "r"} | table
    return project.set(tasks={"t": task}, models=models, recipes={"r": RECIPE}, tables={"x": own})


def leading(cells, task="t"):
    """Each model's row of nDCG@10."""
    return {x["model"]: x for x in cells if (x["task"], x["metric"]) == (task, "ndcg_at_10")}


def four_rows(encoder):
    untuned, both = {"encoder": encoder, "method": "zero-shot"}, ["bm25", "tuned"]
    models = {"bm25": BM25, "untuned": untuned, "tuned": {"encoder": encoder}}
    return models | {"both": {"method": "ensemble", "of": both}}


def keep_both_members(monkeypatch):
    """Give an ensemble's two members equal weights, even if one is better alone."""
    monkeypatch.setattr("encoderlab.retrieval.fusion.RankVoting.weights", lambda *_: [0.5, 0.5])
    monkeypatch.setattr(ensemble, "max", lambda tried, key: next(iter(tried)), raising=False)
