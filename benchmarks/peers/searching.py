"""Search with sentence-transformers, after tuning by any recipe, and print the test's nDCG@10."""

import json
import random
import sys
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.evaluation import InformationRetrievalEvaluator

from hardware import has_bf16

settings, encoder, *recipe = sys.argv[1:]
in_bf16 = settings == "best" and has_bf16()
BATCH = (
    8 if settings == "best" else 32
)  # the fastest of 4, 8, 16 and 32 on a Zen 5, and the default


def rows(name):
    return list(map(json.loads, Path(name).read_bytes().splitlines()))


def evaluator(split):
    queries = rows(f"{split}.jsonl")
    return InformationRetrievalEvaluator(
        {row["id"]: row["text"] for row in queries},
        {row["id"]: row["text"] for row in rows("documents.jsonl")},
        {row["id"]: set(row["documents"]) for row in queries},
        batch_size=BATCH,
        write_csv=False,
    )


def tune(model, recipe):
    from datasets import Dataset
    from sentence_transformers import SentenceTransformerTrainer as Trainer
    from sentence_transformers import SentenceTransformerTrainingArguments as Arguments
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    given, draw = json.loads(Path("triples.json").read_bytes()), random.Random(0)
    texts = given["documents"]
    triples = {
        "anchor": given["queries"],
        "positive": [texts[int(draw.choice([*own]))] for own in given["relevant"]],
        "negative": [texts[draw.choice(own or [0])] for own in given["negatives"]],
    }
    arguments = Arguments(
        "tuned",
        num_train_epochs=recipe["epochs"],
        per_device_train_batch_size=recipe["batch_size"],
        learning_rate=float(recipe["learning_rates"][0]),
        warmup_steps=0.1,
        weight_decay=0.01,
        batch_sampler="no_duplicates",
        bf16=in_bf16,
        use_cpu=True,
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
        metric_for_best_model="cosine_ndcg@10",
        report_to="none",
        disable_tqdm=True,
    )
    loss, dev = MultipleNegativesRankingLoss(model), evaluator("dev")
    Trainer(model, arguments, Dataset.from_dict(triples), loss=loss, evaluator=dev).train()


model = SentenceTransformer(encoder, device="cpu")
if recipe:
    tune(model, json.loads(recipe[0]))
scores = evaluator("test")(model.to(torch.bfloat16) if in_bf16 else model)
print(json.dumps({"score": 100 * scores["cosine_ndcg@10"]}))
