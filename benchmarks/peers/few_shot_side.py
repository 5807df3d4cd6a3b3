"""Train SetFit or a probe on one draw, with one thread, and print its accuracy and seconds."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from hardware import has_bf16

Rows = list[dict[str, Any]]
Predict = Callable[[list[str]], list[str]]
SEQ_LEN = 128


def setfit(encoder: str, seed: int) -> Callable[[Rows], Predict]:
    """Use the paper's settings: 20 pairs of each sign for a row, one epoch, batch 16 and 2e-5."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def train(rows: Rows) -> Predict:
        model = SetFitModel.from_pretrained(encoder, device="cpu")
        settings = {"num_iterations": 20, "max_length": SEQ_LEN, "seed": seed}
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        arguments = TrainingArguments(**settings, **quiet)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(), cache_enabled=False):
            Trainer(model, arguments, train_dataset=Dataset.from_list(rows)).train()
        return lambda texts: list(model.predict(texts, show_progress_bar=False))

    return train


def ours(method: str, encoder: str, seed: int) -> Callable[[Rows], Predict]:
    import encoderlab
    import encoderlab.methods.network_training
    import encoderlab.nn.pretrained.transformer
    from encoderlab.text.examples import Example

    def train(rows: Rows) -> Predict:
        examples = [Example(id=str(at), **row) for at, row in enumerate(rows)]
        keys = {"encoder": encoder, "method": method, "seq_len": SEQ_LEN - 2, "seed": seed}
        # Dev only calibrates a probe's confidences, so a training row stands in for it.
        model = encoderlab.train(examples, examples[:1], "classification", "en", **keys)
        return lambda texts: [answer["label"] for answer in model.predict(texts)]

    return train


def main(side: str, encoder: str, draw: str) -> None:
    """Time loading the encoder and training. Imports and the test are left out on both sides."""
    from transformers.models.bert import modeling_bert  # noqa: F401  # or it would load when timed

    torch.set_num_threads(1)
    data = json.loads(Path(draw).read_bytes())
    seed = data["seed"]
    train = setfit(encoder, seed) if side == "setfit" else ours(side, encoder, seed)
    started = time.perf_counter()
    predict = train(data["train"])
    seconds = time.perf_counter() - started
    answers = predict([row["text"] for row in data["test"]])
    right = [answer == row["label"] for answer, row in zip(answers, data["test"], strict=True)]
    print(json.dumps({"accuracy": 100 * sum(right) / len(right), "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
