"""Fit a probe on its encoder's vectors and, if it is tuned, go on from that solution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from encoderlab import kinds
from encoderlab.data.splits import folds
from encoderlab.encoders.windowing import Floats, WindowedText, windows_of
from encoderlab.methods.fitting import Context
from encoderlab.models.trial_settings import NetworkSettings
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.network import Network
from encoderlab.nn.probe.input_layer import ProbeInput
from encoderlab.nn.probe.linear_model import LinearProblem
from encoderlab.nn.training.loop import TrainingLoop
from encoderlab.runs.results import Outcome
from encoderlab.text.examples import Example, Input, chunks

USUAL_STRENGTH = 20  # for tuning, and where there are too few rows to choose one
INNER_FOLDS = 4
FEWEST_TO_CHOOSE, ENOUGH_HELD_OUT = 20, 1000  # rows
ROWS_PER_NAME = 2  # A label's name counts as this many examples of it.


def fit_probe(
    settings: NetworkSettings,
    model: Network,
    train: Sequence[Example],
    texts: Sequence[WindowedText],
    context: Context,
) -> tuple[Outcome, TrainingLoop | None]:
    """Fit the model on texts that have their features. Dev has no part in this."""
    assert isinstance(model, TextNetwork)
    assert isinstance(model.input, ProbeInput)
    kind = kinds.get(settings.reading.kind, settings.metric)
    names = kind.names_as_examples(train, settings.classes) * ROWS_PER_NAME
    model.input.encode(name_texts := model.tokenize(names))
    texts = [*texts, *name_texts]
    windows, targets = windows_of(texts), model.targets([*train, *names], texts)
    problem = LinearProblem(model, windows, targets)
    if settings.layers.frozen:
        can_choose = len(train) >= FEWEST_TO_CHOOSE
        problem.fit(problem.best_strength(_inner_folds(train)) if can_choose else USUAL_STRENGTH)
        lower = kind.selects_lowest
        return Outcome(learning_rate=None, seed=settings.seed, lower_is_better=lower), None
    problem.fit(USUAL_STRENGTH)
    model.soften()
    for window in windows:
        window.features = None
    lowest = kind.selects_lowest
    loop = TrainingLoop(settings, model, windows, targets, lowest, context.resume, context.events)
    outcome = loop.run_without_dev(settings.schedule.epochs)
    if not outcome.diverged:
        model.input.encode(texts)
        LinearProblem(model, windows, targets).fit(USUAL_STRENGTH)
    return outcome, loop


def vectors_of(probe: Network, inputs: Sequence[Input]) -> Floats:
    """Return what a probe's linear model reads of each input."""
    assert isinstance(probe.input, ProbeInput)
    rows: list[Any] = []
    for texts in map(probe.tokenize, chunks(inputs)):
        probe.input.encode(texts)
        rows += (window.features for window in windows_of(texts))
    return np.stack(rows)


def _inner_folds(train: Sequence[Example]) -> list[list[int]]:
    """Return the rows of as many stratified folds as it takes to hold out enough of them."""
    parts = list(filter(None, folds.stratified(train, folds.same_texts(train), INNER_FOLDS)))
    return parts[: 1 + ENOUGH_HELD_OUT // len(parts[0])] if len(parts) > 1 else []
