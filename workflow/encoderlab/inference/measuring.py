"""Count a saved model's parameters, and measure how many texts it answers in a second."""

import platform
from collections.abc import Sequence
from math import prod
from pathlib import Path
from statistics import median
from time import perf_counter

import torch
from safetensors import safe_open

from encoderlab import methods
from encoderlab.methods.ensemble.model import Ensemble, single_models
from encoderlab.models.base import WEIGHTS, FittedModel
from encoderlab.models.familiarity import CENTRES
from encoderlab.nn import devices
from encoderlab.nn.network import Network
from encoderlab.runs.size_and_speed import Speed
from encoderlab.text.examples import Input

MOST_TEXTS, MOST_CHARACTERS = 500, 100_000  # in a pass
FEWEST_PASSES = 3
LEAST_SECONDS, ENOUGH_SECONDS = 1.0, 20.0  # of all passes; the second overrides FEWEST_PASSES


def count_parameters(model: FittedModel, folder: Path) -> int | None:
    """Return how many numbers a model predicts with, or None if it has no weights."""
    if isinstance(model, Ensemble):
        members, folders = model.members.models, model.description.folders.values()
        counts = map(count_parameters, members, (folder / name for name in folders))
        shared = [x for at, x in enumerate(members) if model.members.owners[at] != at]
        again = [w for x in shared if isinstance(x, Network) for w in x.input.frozen_weights()]
        return sum(filter(None, counts)) - sum(weight.numel() for weight in again) or None
    if isinstance(model, Network):
        return model.parameter_count()
    if not (folder / WEIGHTS).is_file():
        return None
    with safe_open(folder / WEIGHTS, "numpy") as saved:
        names = set(saved.keys()) - {CENTRES}  # Those only tell which texts are familiar.
        return sum(prod(saved.get_slice(name).get_shape()) for name in names)


def measure_speed(model: FittedModel, inputs: Sequence[Input]) -> Speed:
    """Time whole passes over a sample of the inputs, from texts to answers, after one warm-up."""
    texts = sample(inputs)
    _one_pass(model, texts)
    seconds = [_one_pass(model, texts)]
    while sum(seconds) < (ENOUGH_SECONDS if len(seconds) < FEWEST_PASSES else LEAST_SECONDS):
        seconds.append(_one_pass(model, texts))
    device, arithmetic = devices.find("cpu"), None
    for part in single_models(model):
        if isinstance(part, Network):
            device, config = part.device, part.description
            arithmetic = device.arithmetic(config.precision) if config.checkpoint else arithmetic
    return Speed(
        texts_per_second=float(f"{len(texts) / median(seconds):.4g}"),
        texts=len(texts),
        passes=len(seconds),
        machine=f"{platform.machine()}, {device.title}, threads: {torch.get_num_threads()}",
        arithmetic=arithmetic,
    )


def sample(inputs: Sequence[Input]) -> list[Input]:
    """Return inputs at even steps, so that every model gets the same ones from all of a split."""
    characters = max(1, sum(len(one.whole_text) for one in inputs))
    count = max(1, min(len(inputs), MOST_TEXTS, len(inputs) * MOST_CHARACTERS // characters))
    return [inputs[at * len(inputs) // count] for at in range(count)]


def _one_pass(model: FittedModel, texts: Sequence[Input]) -> float:
    """Return the seconds until every answer is on the host, by when a GPU has finished too."""
    started = perf_counter()
    list(methods.predict_in_chunks(model, texts))
    return perf_counter() - started
