"""These parts compare a training on the device with the same training elsewhere."""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, suppress
from functools import partial
from io import StringIO
from itertools import count, pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from encoderlab import methods, stopping
from encoderlab.config.schema import Precision, Schedule
from encoderlab.encoders.windowing import windows_of
from encoderlab.gpu_check import standins
from encoderlab.gpu_check.bench import Bench, after_each_step
from encoderlab.gpu_check.parts import PATHS, Failed, Result
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn import devices
from encoderlab.nn.devices import Device
from encoderlab.nn.network import Network
from encoderlab.pretrain import masked_lm
from encoderlab.runs.results import Outcome
from encoderlab.runs.resuming import ResumeFile
from encoderlab.text.examples import Example

# By how much two losses may differ, as a share of the first. A step changes a loss by more.
TOLERANCE = {"fp32": 2e-3, "bf16": 5e-2}
STEPS_PER_EPOCH, STOPPING_STEP = 3, 4

Trial = tuple[NetworkSettings, list[Example]]


def training(bench: Bench, path: str) -> Result:
    """Compare a training's losses, and its saved model's scores, between the device and the CPU."""
    cpu, saved = devices.find("cpu"), Path("model")
    settings, examples = _trial(bench, path, "fp32")
    done = standins.train(settings, examples, cpu)
    expected = _epoch_losses(done.outcome, cpu)
    assert done.model
    done.model.save(saved)
    scores = (_scores(saved, examples, device) for device in (cpu, bench.device))
    predicted = agree("scores of a saved model", *scores)

    def run(precision: Precision) -> list[float]:
        return trained(_trial(bench, path, precision), bench.device)

    return Result("passed", f"{_on_the_device(bench, expected, run)} {predicted}")


def pretraining(bench: Bench) -> Result:
    expected = pretrained(bench, devices.find("cpu"), "fp32")
    run = partial(pretrained, bench, bench.device)
    return Result("passed", _on_the_device(bench, expected, run))


def resumed_tuning(bench: Bench) -> Result:
    trial = _trial(bench, "tuned-spans", "fp32", dropout=0.1)
    return _resumed(partial(trained, trial, bench.device))


def resumed_pretraining(bench: Bench) -> Result:
    return _resumed(partial(pretrained, bench, bench.device, "fp32", dropout=0.1))


def out_of_memory(bench: Bench) -> Result:
    """Check that the losses stay the same when the memory is cut to less than a batch needs."""
    bench.limit_memory(None)
    trial = _trial(bench, "tuned-labels", "fp32", batch_size=48, median=90)
    held: list[tuple[int, int]] = []  # after each step: the peak within it, and what is left
    peak_memory = bench.device.peak_memory
    with after_each_step(lambda: held.append((peak_memory(), bench.reset_peak_memory()))):
        expected = trained(trial, bench.device)
    peak, resting = max(held[1:])
    limit, said = (peak + resting) // 2, StringIO()
    try:
        with _at_step(1, lambda: bench.limit_memory(limit)), redirect_stderr(said):
            found = trained(trial, bench.device)
    finally:
        bench.limit_memory(None)
    if not (halvings := said.getvalue().count("ran out of memory")):
        raise Failed(f"A limit of {limit / 1e6:,.0f} MB did not make the passes smaller.")
    cut = f"With {limit / 1e6:,.0f} MB instead of {peak / 1e6:,.0f}, halvings of a pass: {halvings}"
    return Result("passed", f"{cut}. {agree('losses', expected, found)}")


def fp16(bench: Bench) -> Result:
    """Check that the loss falls in fp16. Early steps may be skipped while the scale settles."""
    with bench.without_bf16():
        done = standins.train(*_trial(bench, "tuned-spans", "auto", epochs=6), bench.device)
    found = _epoch_losses(done.outcome, bench.device)
    if "fp16" not in done.hardware:
        raise Failed("The training went on in fp32.")
    expected = trained(_trial(bench, "tuned-spans", "fp32", epochs=6), bench.device)
    figures = (
        f"The loss fell from {found[0]:.2f} to {found[-1]:.2f}, and to {expected[-1]:.2f} in fp32."
    )
    if not found[0] - found[-1] > (expected[0] - expected[-1]) / 2 > 0:
        raise Failed(figures)
    return Result("passed", figures)


def _on_the_device(
    bench: Bench, expected: list[float], run: Callable[[Precision], list[float]]
) -> str:
    """Compare the losses in fp32 and any bf16, and count the waits in a step.

    fp16 may skip steps, and has a part of its own.
    """
    sentences: list[str] = []
    counts: list[int] = []
    precisions: list[Precision] = ["fp32", "auto"] if bench.device.fastest == "bf16" else ["fp32"]
    for precision in precisions:
        arithmetic, counts = bench.device.arithmetic(precision), []
        with _counting_waits(bench, counts):
            found = run(precision)
        sentences.append(agree(f"losses in {arithmetic}", expected, found, TOLERANCE[arithmetic]))
    if counts:
        each = [later - earlier for earlier, later in pairwise(counts)]
        most = max(each[: STEPS_PER_EPOCH - 1])  # before anything is scored
        sentences.append(f"Waits for the device in a step: {most}.")
        if most > 1:
            raise Failed(" ".join(sentences))
    return " ".join(sentences)


def _resumed(run: Callable[..., list[float]]) -> Result:
    expected, state = run(), ResumeFile(Path("resume.pt"), fingerprint="")
    with suppress(stopping.Stopped), _at_step(STOPPING_STEP, stopping.request):
        run(resume=state)
    stopping.clear_request()
    with redirect_stderr(StringIO()) as said:
        found = run(resume=state)
    if "resuming after" not in said.getvalue():
        raise Failed("It did not go on from its saved state.")
    return Result("passed", agree("losses with dropout", expected, found))


def agree(what: str, expected: Any, found: Any, tolerance: float = TOLERANCE["fp32"]) -> str:
    expected, found = np.asarray(expected), np.asarray(found)
    if expected.shape != found.shape or not expected.size:
        raise Failed(f"The {what} are {found}, where {expected} were expected.")
    gap = np.abs(found - expected).max() / np.abs(expected).max()
    if not gap <= tolerance:
        raise Failed(f"The {what} differ by {gap:.1e} of their size. The limit is {tolerance:.0e}.")
    return f"The {what} differ by {gap:.0e}."


def _trial(bench: Bench, path: str, precision: Precision, median: int = 12, **keys: Any) -> Trial:
    usual = {"epochs": 2, "batch_size": 4, "dropout": 0, "warmup": 0, "precision": precision}
    schedule = Schedule.model_validate(usual | keys)
    texts = standins.word_numbers(STEPS_PER_EPOCH * schedule.batch_size, bench.size, median)
    settings = standins.network_settings(bench, PATHS[path], schedule)
    return settings, standins.examples(PATHS[path], texts)


def trained(trial: Trial, device: Device, resume: ResumeFile | None = None) -> list[float]:
    """Train a network, and return each epoch's loss."""
    gc.collect()  # an earlier training's state is held by a cycle
    device.release_memory()
    return _epoch_losses(standins.train(*trial, device, resume).outcome, device)


def _epoch_losses(outcome: Outcome, device: Device) -> list[float]:
    if outcome.diverged:
        raise Failed(f"The training diverged on {device.title}.")
    return [epoch.loss for epoch in outcome.epochs]


def _scores(saved: Path, examples: list[Example], device: Device) -> Any:
    """Return the saved model's scores of each real unit on dev, after decoding them once."""
    model = methods.load_model(saved, device=device.place.type)
    assert isinstance(model, Network)
    texts = model.tokenize(examples[: standins.DEV_EXAMPLES])
    scores, per_unit = model.scores(texts), model.TOKEN_LEVEL
    model.decoder().decode(texts, scores)
    rows = [scores[w][: len(w.anchors) if per_unit else None].ravel() for w in windows_of(texts)]
    return np.nan_to_num(np.concatenate(rows), nan=np.nan, neginf=0)


def pretrained(
    bench: Bench, device: Device, precision: Precision, resume: ResumeFile | None = None, **own: Any
) -> list[float]:
    """Pretrain a model, and return each step's loss and the held-out loss."""
    usual = {"block": 32, "batch_size": 4, "warmup": 0, "dropout": 0, "precision": precision}
    size, rate = bench.size, 0.1 / bench.size.width
    settings = standins.pretraining_settings(size, learning_rate=rate, **usual | own)
    tokens = standins.corpus(size, settings, steps=6)
    with patch.object(masked_lm, "HELD_OUT_POINTS", 1):
        loop = standins.pretrain(size, settings, tokens, device, resume)
    return [*loop.optimiser.losses, loop.curve.points[-1].held_out_loss or np.nan]


@contextmanager
def _counting_waits(bench: Bench, counts: list[int]) -> Iterator[None]:
    """Append the running count of host-device synchronisations after each optimiser step."""
    with bench.waits() as waits, after_each_step(lambda: counts.extend([waits()] if waits else [])):
        yield


def _at_step(number: int, function: Callable[[], object]) -> AbstractContextManager[object]:
    steps = count(1)
    return after_each_step(lambda: function() if next(steps) == number else None)
