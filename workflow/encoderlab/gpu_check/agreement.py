"""The parts that compare a training on the device with the same training elsewhere."""

import gc
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, suppress
from io import StringIO
from itertools import count, pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from encoderlab import files, methods, stopping
from encoderlab.config.schema import Precision, Schedule
from encoderlab.gpu_check import standins
from encoderlab.gpu_check.bench import Bench, after_each_step, jobs_on
from encoderlab.gpu_check.parts import Failed, Result
from encoderlab.nn import devices
from encoderlab.nn.devices import Device
from encoderlab.nn.network import Network
from encoderlab.nn.windowing import windows_of
from encoderlab.pipeline.job import RESUME_STATE
from encoderlab.pipeline.stages.training import Train
from encoderlab.pretrain import initialisation, masked_lm
from encoderlab.pretrain.processes import Processes
from encoderlab.runs.results import MODEL
from encoderlab.text.examples import Example

# By how much two losses may differ, as a share of the first. A step changes a loss by more.
TOLERANCE = {"fp32": 2e-3, "bf16": 5e-2}
STEPS_PER_EPOCH, STOPPING_STEP = 3, 4


def training(bench: Bench, path: str) -> Result:
    with _folder("cpu"):
        job = _trial(bench, path, "fp32")
        expected = _trained(job, cpu := devices.find("cpu"))
        predicted = _agree("scores of a saved model", _scores(job, cpu), _scores(job, bench.device))

    def run(precision: Precision) -> list[float]:
        return _trained(_trial(bench, path, precision), bench.device)

    return Result("passed", f"{_on_the_device(bench, expected, run)} {predicted}")


def pretraining(bench: Bench) -> Result:
    expected = _pretrained(bench, devices.find("cpu"), "fp32")

    def run(precision: Precision) -> list[float]:
        return _pretrained(bench, bench.device, precision)

    return Result("passed", _on_the_device(bench, expected, run))


def resumed_tuning(bench: Bench) -> Result:
    job = _trial(bench, "tuned-spans", "fp32", dropout=0.1)
    return _resumed(lambda: _trained(job, bench.device))


def resumed_pretraining(bench: Bench) -> Result:
    return _resumed(lambda: _pretrained(bench, bench.device, "fp32", dropout=0.1))


def out_of_memory(bench: Bench) -> Result:
    """After the first step, the memory is cut to less than a whole batch needs."""
    bench.limit_memory(None)
    job = _trial(bench, "tuned-labels", "fp32", batch_size=48, median=90)
    held: list[tuple[int, int]] = []  # after each step: the peak within it, and what is left

    with after_each_step(
        lambda: held.append((bench.device.peak_memory(), bench.reset_peak_memory()))
    ):
        expected = _trained(job, bench.device)
    peak, resting = max(held[1:])
    limit, said = (peak + resting) // 2, StringIO()
    try:
        with _at_step(1, lambda: bench.limit_memory(limit)), redirect_stderr(said):
            found = _trained(job, bench.device)
    finally:
        bench.limit_memory(None)
    if not (halvings := said.getvalue().count("ran out of memory")):
        raise Failed(f"A limit of {limit / 1e6:,.0f} MB did not make the passes smaller.")
    cut = (
        f"With {limit / 1e6:,.0f} MB instead of {peak / 1e6:,.0f}, halvings of a pass: {halvings}."
    )
    return Result("passed", f"{cut} {_agree('losses', expected, found)}")


def fp16(bench: Bench) -> Result:
    """The first steps may be skipped while the scale settles, so the last losses are compared."""
    with bench.without_bf16() as older:
        found = _trained(job := _trial(bench, "tuned-spans", "auto", epochs=6), older)
    if "fp16" not in job.output.read_text(encoding="utf-8"):
        raise Failed("The training went on in fp32.")
    expected = _trained(_trial(bench, "tuned-spans", "fp32", epochs=6), bench.device)
    figures = (
        f"The loss fell from {found[0]:.2f} to {found[-1]:.2f}, and to {expected[-1]:.2f} in fp32."
    )
    if not found[0] - found[-1] > (expected[0] - expected[-1]) / 2 > 0:
        raise Failed(figures)
    return Result("passed", figures)


def _on_the_device(
    bench: Bench,
    expected: list[float],
    run: Callable[[Precision], list[float]],
) -> str:
    """Compare the losses in fp32 and any bf16, and count the waits in a step.

    fp16 may skip steps, and has a part of its own.
    """
    sentences: list[str] = []
    counts: list[int] = []
    precisions: list[Precision] = ["fp32", "auto"] if bench.device.fastest == "bf16" else ["fp32"]
    for precision in precisions:
        arithmetic, counts = bench.device.arithmetic(precision), []
        with _folder(arithmetic), _counting_waits(bench, counts):
            found = run(precision)
        sentences.append(_agree(f"losses in {arithmetic}", expected, found, TOLERANCE[arithmetic]))
    if counts:
        each = [later - earlier for earlier, later in pairwise(counts)]
        most = max(each[: STEPS_PER_EPOCH - 1])  # before anything is scored
        sentences.append(f"Waits for the device in a step: {most}.")
        if most > 1:
            raise Failed(" ".join(sentences))
    return " ".join(sentences)


def _resumed(run: Callable[[], list[float]]) -> Result:
    expected = run()
    with suppress(stopping.Stopped), _at_step(STOPPING_STEP, stopping.request):
        run()
    stopping.clear_request()
    said = StringIO()
    with redirect_stderr(said):
        found = run()
    if "resuming after" not in said.getvalue():
        raise Failed(f"It did not go on from its {RESUME_STATE}.")
    return Result("passed", _agree("losses with dropout", expected, found))


def _agree(what: str, expected: Any, found: Any, tolerance: float = TOLERANCE["fp32"]) -> str:
    expected, found = np.asarray(expected), np.asarray(found)
    if expected.shape != found.shape or not expected.size:
        raise Failed(f"The {what} are {found}, where {expected} were expected.")
    gap = np.abs(found - expected).max() / np.abs(expected).max()
    if not gap <= tolerance:
        raise Failed(f"The {what} differ by {gap:.1e} of their size. The limit is {tolerance:.0e}.")
    return f"The {what} differ by {gap:.0e}."


def _trial(bench: Bench, path: str, precision: Precision, median: int = 12, **keys: Any) -> Train:
    usual = {"epochs": 2, "batch_size": 4, "dropout": 0, "warmup": 0, "precision": precision}
    schedule = Schedule.model_validate(usual | keys)
    texts = standins.word_numbers(STEPS_PER_EPOCH * schedule.batch_size, bench.size, median)
    return standins.trial(bench, standins.PATHS[path], texts, schedule)


def _trained(job: Train, device: Device) -> list[float]:
    """Return each epoch's loss."""
    gc.collect()  # an earlier training's state is held by a cycle
    device.release_memory()
    with jobs_on(device):
        for features in job.features.values():
            features.run()
        job.run()
    if (outcome := job.outcome()).diverged:
        raise Failed(f"The training diverged on {device.title}.")
    return [epoch.loss for epoch in outcome.epochs]


def _scores(job: Train, device: Device) -> Any:
    """Return the saved model's scores of each real unit on dev, after decoding them once."""
    with jobs_on(device):
        model = methods.load_model(job.folder / MODEL)
    assert isinstance(model, Network)
    texts = model.tokenize(Example.read_all(job.dev))
    model.decode(texts)
    scores, per_unit = model.scores(texts), model.TOKEN_LEVEL
    rows = [scores[w][: len(w.anchors) if per_unit else None].ravel() for w in windows_of(texts)]
    return np.nan_to_num(np.concatenate(rows), nan=np.nan, neginf=0)


def _pretrained(
    bench: Bench, device: Device, precision: Precision, dropout: float = 0
) -> list[float]:
    """Return each step's loss."""
    settings = {"block": 32, "batch_size": 4, "warmup": 0, "dropout": dropout}
    job = standins.pretraining(
        bench.size, precision, learning_rate=0.1 / bench.size.width, **settings
    )
    tokenizer, tokens = standins.tokenizer(bench.size), standins.corpus(bench.size, job, steps=6)
    with jobs_on(device), patch.object(masked_lm, "POINTS_ON_CURVE", 1):
        model = initialisation.initial_model(job.name, job.settings, tokenizer)
        loop = masked_lm.PretrainingLoop(
            job.name, job.settings, model, tokenizer, tokens, Processes(device), job.resume_file()
        )
        loop.run()
    return [*loop.optimiser.losses, loop.curve[-1].held_out_loss]


@contextmanager
def _counting_waits(bench: Bench, counts: list[int]) -> Iterator[None]:
    """Note after each step how often the host has waited so far."""
    with bench.waits() as waits, after_each_step(lambda: counts.extend([waits()] if waits else [])):
        yield


@contextmanager
def _at_step(number: int, function: Callable[[], object]) -> Iterator[None]:
    steps = count(1)
    with after_each_step(lambda: function() if next(steps) == number else None):
        yield


@contextmanager
def _folder(name: str) -> Iterator[None]:
    """Work in a folder of one's own, so that no cached feature comes from another device."""
    Path(name).mkdir()
    with chdir(name):
        yield
    files.remove(Path(name))
