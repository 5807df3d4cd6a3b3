"""Encode a task's test texts with other runtimes: `runtimes.py ENCODER@REVISION FOLDER`.

Its last line has each one's speed, and the accuracy of model2vec's classifier. The runtimes
only give vectors, so they save the time of a head and of decoding.
"""
# ruff: noqa: E402

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

# Telemetry is turned off before those libraries are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
sys.modules["openvino_telemetry"] = None  # OpenVINO then goes without.

import numpy as np
import onnxruntime
import openvino
import torch
from model2vec.distill import distill_from_model
from model2vec.train import StaticModelForClassification
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer

from hardware import has_bf16

BATCH, PASSES, CORES = 32, 3, len(os.sched_getaffinity(0))


def speed(work: Callable[[list[str]], object], texts: list[str]) -> dict[str, float]:
    seconds = []
    for _ in range(PASSES):
        started = time.perf_counter()
        work(texts)
        seconds.append(time.perf_counter() - started)
    return {"texts_per_second": len(texts) / min(seconds)}


class Pooled(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1)


def batches(tokenizer: Any, texts: list[str]) -> Iterator[dict[str, np.ndarray]]:
    """Yield batches of texts that are sorted by their number of tokens."""
    rows = sorted(tokenizer(texts)["input_ids"], key=len)
    for start in range(0, len(rows), BATCH):
        own = rows[start : start + BATCH]
        ids = np.array([row + [0] * (len(own[-1]) - len(row)) for row in own])
        yield {"ids": ids, "mask": (ids > 0).astype(np.int64)}


def on_graphs(
    model: SentenceTransformer, texts: list[str]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Run ONNX Runtime and OpenVINO with a batch on each core, which is their fastest way here."""
    network, tokenizer = model[0].auto_model, model.tokenizer
    network.set_attn_implementation("eager")
    example = {x: torch.from_numpy(own) for x, own in next(batches(tokenizer, texts)).items()}
    free = [dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)] * 2
    torch.onnx.export(
        Pooled(network).eval(),
        (*example.values(),),
        "fp32.onnx",
        input_names=[*example],
        dynamic_shapes=free,
        opset_version=20,
    )
    quantize_dynamic("fp32.onnx", "int8.onnx", ["MatMul"], extra_options={"DefaultTensorType": 1})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    compiled = openvino.Core().compile_model("fp32.onnx", "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    queue = openvino.AsyncInferQueue(compiled)

    def with_onnx_runtime(session: Any, texts: list[str]) -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda batch: session.run(None, batch), batches(tokenizer, texts)))

    def with_openvino(texts: list[str]) -> None:
        for batch in batches(tokenizer, texts):
            queue.start_async(batch)
        queue.wait_all()

    for name, slow in {"": [], " without its slow fusion": ["SkipLayerNormFusion"]}.items():
        session = onnxruntime.InferenceSession("int8.onnx", options, disabled_optimizers=slow)
        yield f"ONNX Runtime, int8{name}", speed(partial(with_onnx_runtime, session), texts)
    yield "OpenVINO", speed(with_openvino, texts)


def main(encoder: str, folder: str) -> None:
    train, dev, test = (
        [json.loads(line) for line in Path(folder, f"{split}.jsonl").read_bytes().splitlines()]
        for split in ("train", "dev", "test")
    )
    (texts, labels), learned, checked = (
        ([row["text"] for row in rows], [row["label"] for row in rows])
        for rows in (test, train, dev)
    )
    name, revision = encoder.split("@")
    model = SentenceTransformer(name, revision=revision, device="cpu")
    static = distill_from_model(model[0].auto_model, model.tokenizer, device="cpu")
    classifier = StaticModelForClassification.from_static_model(model=static)
    classifier.fit(*learned, X_val=checked[0], y_val=checked[1], device="cpu")
    accuracy = 100 * np.mean(classifier.predict(texts) == np.array(labels))
    found = {"model2vec": {"score": accuracy, **speed(classifier.predict, texts)}}
    found |= on_graphs(model, texts)
    model = SentenceTransformer(name, revision=revision, device="cpu")
    model = model.bfloat16() if has_bf16() else model
    found["sentence-transformers"] = speed(lambda x: model.encode(x, batch_size=BATCH), texts)
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
