"""Run the Hugging Face Trainer: `training.py tune|pretrain best|defaults SETTINGS_AS_JSON`.

It works in a folder with prepared splits or a corpus, and prints its figures as the last line.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import transformers as hf
from seqeval.metrics import f1_score as span_f1
from sklearn.metrics import f1_score
from transformers import trainer_pt_utils

from hardware import has_bf16

Row = dict[str, Any]

# It sorts 50 batches at a time on the whole data. On a slice it would sort fewer, and pad more.
trainer_pt_utils.get_length_grouped_indices = partial(
    trainer_pt_utils.get_length_grouped_indices, mega_batch_mult=50
)


def arguments(best: bool, grouped: bool, **more: Any) -> hf.TrainingArguments:
    """Return the Trainer's arguments. The fused optimiser is its default already."""
    return hf.TrainingArguments(
        "trainer",
        num_train_epochs=1,
        weight_decay=0.01,
        use_cpu=True,
        bf16=best and has_bf16(),
        train_sampling_strategy="group_by_length" if best and grouped else "random",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **more,
    )


def tagged(tokenizer: Any, row: Row, names: list[str]) -> Row:
    """Tokenize an example, and put each word's tag on its first token."""
    encoded = tokenizer(row["text"], truncation=True, max_length=130, return_offsets_mapping=True)
    labels, words = [], [None, *encoded.word_ids()]
    for at, (start, end) in enumerate(encoded.pop("offset_mapping")):
        span = next((s for s in row["spans"] if s["start"] < end and start < s["end"]), None)
        tag = f"{'B' if start <= span['start'] else 'I'}-{span['label']}" if span else "O"
        labels.append(-100 if words[at + 1] in (None, words[at]) else names.index(tag))
    return {**encoded, "labels": labels}


def tune(best: bool, encoder: str, rate: float) -> Row:
    paths = [Path(f"{name}.jsonl") for name in ("train", "dev", "test")]
    splits = [list(map(json.loads, path.read_bytes().splitlines())) for path in paths]
    rows, tokenizer = [r for s in splits for r in s], hf.AutoTokenizer.from_pretrained(encoder)
    if spans := "spans" in rows[0]:
        labels = sorted({span["label"] for row in rows for span in row["spans"]})
        names = ["O", *(f"{mark}-{label}" for label in labels for mark in "BI")]
        splits = [[tagged(tokenizer, row, names) for row in split] for split in splits]
        kind, collator = hf.AutoModelForTokenClassification, hf.DataCollatorForTokenClassification
    else:
        names = sorted({row["label"] for row in rows})
        cut = {"truncation": True, "max_length": 130}
        splits = [
            [
                {**tokenizer(row["text"], **cut), "labels": names.index(row["label"])}
                for row in split
            ]
            for split in splits
        ]
        kind, collator = hf.AutoModelForSequenceClassification, hf.DataCollatorWithPadding
    train, *held = splits
    sizes = {"per_device_train_batch_size": 32, "per_device_eval_batch_size": 32 if best else 8}
    trainer = hf.Trainer(
        kind.from_pretrained(encoder, num_labels=len(names)),
        arguments(best, True, learning_rate=rate, warmup_steps=0.05, **sizes),
        collator(tokenizer),
        train,
    )
    trainer.train()
    trainer.save_model()
    for split in held:
        output = trainer.predict(sorted(split, key=lambda row: len(row["input_ids"]) * best))
    found, gold = output.predictions.argmax(-1), output.label_ids
    if not spans:
        return {"score": 100 * f1_score(gold, found, average="macro")}
    tags = [
        [[names[tag] for tag in row[real >= 0]] for row, real in zip(side, gold, strict=True)]
        for side in (gold, found)
    ]
    return {"score": 100 * span_f1(*tags, zero_division=0)}


def pretrain(best: bool, tokenizer: str, block: int, batch_size: int, **keys: Any) -> Row:
    reader = hf.AutoTokenizer.from_pretrained(tokenizer)
    lines = Path("corpus.txt").read_text(encoding="utf-8").split("\n")
    ends = reader.bos_token_id, reader.eos_token_id
    rows = reader(list(filter(None, lines)), add_special_tokens=False)["input_ids"]
    ids, size = [token for row in rows for token in (*row, ends[1])], block - 2
    blocks = [
        {"input_ids": [ends[0], *ids[start : start + size], ends[1]]}
        for start in range(0, len(ids) - size + 1, size)
    ]
    held = max(1, round(0.02 * len(blocks)))
    config = hf.RobertaConfig(
        vocab_size=len(reader),
        num_hidden_layers=keys["layers"],
        hidden_size=keys["width"],
        num_attention_heads=keys["heads"],
        intermediate_size=4 * keys["width"],
        max_position_embeddings=block + 2,
    )
    more = {"learning_rate": keys["learning_rate"], "per_device_train_batch_size": batch_size}
    trainer = hf.Trainer(
        hf.RobertaForMaskedLM(config),
        arguments(best, False, warmup_steps=0.1, prediction_loss_only=True, **more),
        hf.DataCollatorForLanguageModeling(reader),
        blocks[held : len(blocks) - (len(blocks) - held) % batch_size],
        blocks[:held],
    )
    trainer.train()
    trainer.save_model()
    return {"score": trainer.evaluate()["eval_loss"]}


if __name__ == "__main__":
    hf.set_seed(0)
    work, settings, keys = sys.argv[1:]
    print(
        json.dumps(
            {"tune": tune, "pretrain": pretrain}[work](settings == "best", **json.loads(keys))
        )
    )
