"""Measure each fast path's own gain: the time with only that path off, over the time with all on.

Each variant has a process of its own, and the processes take turns. The texts are generated and
the encoders have random weights, so nothing is downloaded.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers
from torch.nn import functional

from encoderlab.config.schema import Pretraining
from encoderlab.encoders import batching
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.windowing import windows_of
from encoderlab.methods import network_training
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn import devices, fast_cpu
from encoderlab.nn.fast_cpu import memory
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.pretrain import blocks, initialisation, masked_lm
from encoderlab.pretrain.processes import Processes
from encoderlab.text.examples import Example, Span

CHARACTERS = [chr(0x4E00 + at) for at in range(20_000)]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CHARACTERS]
BILSTM_CRF = {"frozen": True, "context": "bilstm", "output": "crf"}
Turn = Callable[[], object]


def nothing(*_: Any) -> Any:
    return nullcontext()


# For each path, a name under encoderlab.nn and the plain code that replaces it.
PLAIN: dict[str, tuple[str, Any]] = {
    "dropout": ("fast_cpu.kernels.dropout", functional.dropout),
    "attention": ("fast_cpu.kernels.attention", functional.scaled_dot_product_attention),
    "packed-weights": ("fast_cpu.kernels.inference", nothing),
    "threads": ("fast_cpu.threads.side_by_side", lambda _, work, items: map(work, items)),
    "crf-loss": ("crf.fast_cpu", argparse.Namespace(enabled=lambda: False)),
    "allocator": ("fast_cpu.memory._GLIBC", None),
    "embedding-rows": ("encoders.embedding_rows.only", nothing),
}


def tokenizer() -> Any:
    return transformers.BertTokenizer({entry: at for at, entry in enumerate(VOCABULARY)})


def reviews(count: int, length: int) -> list[Example]:
    """Generate texts of about this length, from Zipf's distribution, each with one span."""
    random, spans = np.random.default_rng(0), [Span(start=2, end=5, label="TARGET")]
    sizes = random.normal(length, length / 20, count).astype(int)
    texts = ["".join(CHARACTERS[at % 3000] for at in random.zipf(1.2, size)) for size in sizes]
    return [Example(id=str(at), text=text, spans=spans) for at, text in enumerate(texts)]


def built(folder: Path, examples: list[Example], layers: Any, **config: int) -> tuple[Any, Any]:
    """Return the settings and the network of a tagger over a BERT with this config."""
    if not (folder / "config.json").is_file():
        transformers.BertModel(transformers.BertConfig(**config)).save_pretrained(folder)
        tokenizer().save_pretrained(folder)
    settings = NetworkSettings(
        name="benchmark",
        seed=0,
        input="transformer",
        checkpoint=EncoderFiles(folder=folder),
        reading={"language": "zh", "seq_len": 100},
        layers=layers,
        schedule={"dropout": 0.3},
        learning_rate=5e-5,
    )
    return settings, network_training.build(settings, examples)


def steps(settings: Any, model: Any, examples: list[Example], size: int, stack: ExitStack) -> Turn:
    """Return a turn that trains on the examples once, in batches of this size."""
    windows = windows_of(texts := model.tokenize(examples))
    for window in windows if settings.layers.frozen else []:  # as from the feature cache
        window.features = torch.randn(len(window.ids), model.input.width).half().numpy()
    stack.enter_context(model.input.learning_from(windows))
    loop = TrainingLoop(settings, model.train(), windows, model.targets(examples, texts))
    batches = batching.epoch_batches([len(window.ids) for window in windows], size, 0, 0)
    return lambda: [loop._train_step(batch) for batch in batches]


def head(folder: Path, _path: str, stack: ExitStack) -> Turn:
    examples = reviews(384, 60)
    return steps(*built(folder, examples, BILSTM_CRF, num_hidden_layers=1), examples, 64, stack)


def tune(folder: Path, _path: str, stack: ExitStack) -> Turn:
    examples = reviews(32, 20)
    return steps(*built(folder, examples, {}, vocab_size=250_002), examples, 32, stack)


def predict(folder: Path, _path: str, _stack: ExitStack) -> Turn:
    examples = reviews(64, 60)
    _, model = built(folder, examples, BILSTM_CRF)
    return lambda: model.predict(examples)


def pretrain(_folder: Path, _path: str, _stack: ExitStack) -> Turn:
    shape = {"layers": 4, "width": 256, "heads": 4, "block": 128, "batch_size": 32}
    settings, own = Pretraining(**shape, attention="random"), tokenizer()
    model = initialisation.initial_model("benchmark", settings, own)
    tokens = np.random.default_rng(0).integers(5, len(VOCABULARY), 200_000)
    corpora = [blocks.CorpusTokens(tokens, held_out=tokens[:0])]
    processes = Processes(devices.find("cpu"))
    loop = masked_lm.PretrainingLoop("benchmark", settings, model, own, corpora, processes)
    return lambda: [loop._step(step) for step in range(2)]


def start(_folder: Path, path: str, _stack: ExitStack) -> Turn:
    """Return a turn that is a whole process, which imports what a trial needs and exits."""
    undo = {"gc-threshold": "gc.set_threshold(*usual)", "gc-freeze": "atexit.unregister(gc.freeze)"}
    program = f"""
import atexit, gc
from encoderlab.nn.fast_cpu import memory
usual = gc.get_threshold()
memory.tune()
{undo.get(path, "")}
import encoderlab.methods.network_training, encoderlab.nn.pretrained.transformer
"""
    return lambda: subprocess.run([sys.executable, "-c", program], check=True)


WORKS = {
    "head": (head, ["dropout", "crf-loss", "allocator", "all"]),
    "pretrain": (pretrain, ["dropout", "attention", "all"]),
    "predict": (predict, ["packed-weights", "threads", "all"]),
    "tune": (tune, ["embedding-rows"]),
    "start": (start, ["gc-threshold", "gc-freeze"]),
}


def serve(work: str, path: str, folder: Path, pipe: Connection) -> None:
    """Set up a work with one path off, and time a turn whenever asked."""
    os.environ |= {"ENCODERLAB_DEVICE": "cpu", fast_cpu.SWITCH: "0" if path == "all" else "1"}
    with ExitStack() as stack:
        if path in PLAIN:
            stack.enter_context(patch(f"encoderlab.nn.{PLAIN[path][0]}", PLAIN[path][1]))
        memory.tune()
        turn = WORKS[work][0](folder, path, stack)
        while pipe.recv():
            started = time.perf_counter()
            turn()
            pipe.send(time.perf_counter() - started)


def measure(work: str, rounds: int, folder: Path) -> None:
    context, pipes = multiprocessing.get_context("forkserver"), {}

    def timed(path: str) -> float:
        pipes[path].send(True)
        return pipes[path].recv()

    for path in ["none", *WORKS[work][1]]:
        pipes[path], theirs = context.Pipe()
        context.Process(target=serve, args=(work, path, folder, theirs), daemon=True).start()
        theirs.close()
        timed(path)  # to warm up
    orders = [list(pipes), list(reversed(pipes))]
    seconds = [{path: timed(path) for path in orders[at % 2]} for at in range(rounds)]
    for pipe in pipes.values():
        pipe.send(False)
    for path in WORKS[work][1]:
        ratios = [one[path] / one["none"] for one in seconds]
        print(f"{work}, {path}: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    multiprocessing.set_forkserver_preload([masked_lm.__name__, initialisation.__name__])
    print(devices.find("cpu").described("auto"))
    for name in options.works:
        with TemporaryDirectory() as scratch:
            measure(name, options.rounds, Path(scratch))
