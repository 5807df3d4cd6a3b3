"""The device's peak, and our own speed at tuning and pretraining."""

import platform
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
import transformers

from encoderlab.config.schema import Schedule
from encoderlab.errors import InputError
from encoderlab.gpu_check import standins
from encoderlab.gpu_check.bench import Bench, ModelSize, after_each_step, jobs_on
from encoderlab.gpu_check.parts import Failed, Result
from encoderlab.nn import batching, devices
from encoderlab.pipeline.resources import gpus
from encoderlab.pipeline.stages.pretraining import Pretrain

TUNING_BATCH, TUNING_STEPS, MEDIAN_LENGTH = 32, 400, 35
MASKING = 0.15
_BYTES_PER_BLOCK = 6e8  # that the Trainer needs at base size, with all of a block's logits


class Workload(NamedTuple):
    """What both sides are timed on."""

    warm_up: int  # steps that are not timed
    most_steps: int
    flop_per_token: float  # of the matrix products that the result needs


class _Enough(BaseException):
    """Ends a training that has been timed."""


def machine(bench: Bench) -> Result:
    """Measure the best rate of large matrix products, in the precision that training takes."""
    if bench.is_simulated and gpus.visible():
        raise Failed(_why_unused())
    device, side = bench.device, 256 if bench.is_simulated else 8192
    matrix, seconds = torch.randn(side, side, device=device.place), []
    matrix = matrix.to(devices.DTYPES[device.fastest])
    for _ in range(10):
        device.synchronize()
        started = time.perf_counter()
        torch.mm(matrix, matrix.T)
        device.synchronize()
        seconds.append(time.perf_counter() - started)
    assert device.free_memory
    flops, free = 2 * side**3 / min(seconds), device.free_memory()
    versions = f"torch {torch.__version__} and transformers {transformers.__version__}"
    text = (
        f"{device.title}, with {free / 1e9:.0f} GB free and a measured peak of {flops / 1e12:.3g} "
        f"TFLOPS in {device.fastest}. Python {platform.python_version()}, {versions}. The models "
        f"have {bench.size.layers} layers of width {bench.size.width}, and random weights."
    )
    if bench.is_simulated:
        text = f"No GPU was used. {text}"
    return Result("passed", text, {"flops": flops, "free": free, "simulated": bench.is_simulated})


def _why_unused() -> str:
    try:
        gpus.verify(0)
    except InputError as error:
        return str(error)
    return "This machine has a GPU, and torch does not offer it."


def tuning_work(size: ModelSize) -> tuple[Workload, list[list[int]]]:
    texts = standins.word_numbers(TUNING_BATCH * TUNING_STEPS, size, MEDIAN_LENGTH)
    lengths = [len(text) + 2 for text in texts]
    seen = sum(length**2 for length in lengths) / sum(lengths)  # by the average token
    return Workload(size.warm_up * 4, TUNING_STEPS - 1, _flop_per_token(size, seen)), texts


def pretraining_work(bench: Bench) -> tuple[Workload, Pretrain, Any]:
    """The batch is the largest, up to 128 blocks, that the Trainer takes in one pass."""
    size, fitting = bench.size, (bench.known.get("free", 0) - 3e9) / _BYTES_PER_BLOCK
    batch_size = max(blocks for blocks in (2, 4, 8, 16, 32, 64, 128) if blocks <= max(2, fitting))
    job = standins.pretraining(size, "auto", block=size.block, batch_size=batch_size, epochs=1000)
    head = 6 * MASKING * size.width * (size.width + size.entries)
    work = Workload(size.warm_up, 99, _flop_per_token(size, size.block) + head)
    return work, job, standins.corpus(size, job, steps=100)


def _flop_per_token(size: ModelSize, tokens_seen: float) -> float:
    return size.layers * (72 * size.width**2 + 12 * size.width * tokens_seen)


def timed(
    bench: Bench, work: Workload, train: Callable[[], object], tokens: Sequence[Any]
) -> Result:
    """Time the steps of any training after its warm-up. `tokens` are each step's real ones."""
    device, steps = bench.device, 0
    clock: list[float] = []

    def after_step() -> None:
        nonlocal steps
        steps += 1
        is_over = steps > work.warm_up and time.perf_counter() - clock[0] > bench.size.seconds
        if steps in (work.warm_up, work.most_steps) or is_over:
            device.synchronize()
            clock.append(time.perf_counter())
        if len(clock) == 2:
            raise _Enough

    before = bench.reset_peak_memory()
    with suppress(_Enough), after_each_step(after_step):
        train()
    if len(clock) < 2:
        raise Failed(f"The training ended after {steps} steps.")
    seconds, count = clock[1] - clock[0], steps - work.warm_up
    speed = float(sum(tokens[work.warm_up : steps])) / seconds
    figures = {"tokens": speed, "flops": speed * work.flop_per_token}
    text = f"{speed:,.0f} tokens a second, over {count} steps of {1000 * seconds / count:.1f} ms."
    return Result(
        "passed", text, figures | {"memory": device.peak_memory() - before if device.is_gpu else 0}
    )


def tuning(bench: Bench) -> Result:
    work, texts = tuning_work(bench.size)
    path = standins.TrainingPath("bert", "classification", {})
    job = standins.trial(bench, path, texts, Schedule(epochs=1, batch_size=TUNING_BATCH))
    batches = batching.epoch_batches(list(map(len, texts)), TUNING_BATCH, job.seed, epoch=0)
    tokens = [sum(len(texts[index]) + 2 for index in batch) for batch in batches]
    with jobs_on(bench.device):
        return timed(bench, work, job.run, tokens)


def pretraining(bench: Bench) -> Result:
    from encoderlab.pretrain import initialisation, masked_lm
    from encoderlab.pretrain.processes import Processes

    (work, job, corpus), tokenizer = pretraining_work(bench), standins.tokenizer(bench.size)
    model, settings = initialisation.initial_model(job.name, job.settings, tokenizer), job.settings

    def train() -> None:
        masked_lm.PretrainingLoop(
            job.name, settings, model, tokenizer, corpus, Processes(bench.device)
        ).run()

    with jobs_on(bench.device):
        result = timed(bench, work, train, [settings.batch_size * settings.block] * work.most_steps)
    result.text += f" A step has {settings.batch_size} blocks of {settings.block}."
    return result
