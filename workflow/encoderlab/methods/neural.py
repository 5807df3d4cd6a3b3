"""One neural trial: a task, a model, a length, a seed and a learning rate."""

from collections.abc import Sequence

import torch

from encoderlab import files, stopping
from encoderlab.errors import InputError
from encoderlab.methods import building
from encoderlab.nn import input_layers
from encoderlab.nn.network import Network
from encoderlab.nn.training import loop
from encoderlab.nn.windowing import WindowedText, windows_of
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.stages.model_jobs import (
    DEV_PREDICTIONS,
    LONGEST_TARGET,
    MODEL,
    Encode,
    Train,
)
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.results import TrialResult
from encoderlab.scoring.counts import Scores
from encoderlab.scoring.metrics import score
from encoderlab.text.examples import Example, SavedPrediction


def train(job: Train) -> None:
    torch.set_flush_denormal(True)  # a saturated LSTM's tiny gradients slow a CPU severalfold
    examples, dev = Example.read_all(job.train), Example.read_all(job.dev)
    model = building.build(job, examples)
    texts = cut_examples(model, examples, job.features.get("train"))
    dev_texts = cut_examples(model, dev, job.features.get("dev"))
    if not (targets := model.lessons(examples, texts)):
        limit = f" Targets of more than {LONGEST_TARGET} characters or words need 'output: crf'."
        raise InputError(
            f"{job.name}: the training split has no two answers that this model can tell apart. "
            "Check the task's columns and language." + limit * (job.layers.output == "targets")
        )
    kind, windows = job.reading.kind, windows_of(texts)

    def evaluate() -> tuple[Scores, list[str]]:
        found = model.decode(dev_texts)
        return score(kind, dev, found), [
            p.model_dump_json() for p in map(SavedPrediction.of, dev, found)
        ]

    with model.input.learning_from(windows):
        training = loop.TrainingLoop(job, model, windows, targets)
        outcome, answers = training.run(evaluate)
    with stopping.deferred():  # this is quicker than saving a checkpoint
        seconds, encoder = training.resumer.seconds, model.description.checkpoint
        files.write_lines(job.folder / DEV_PREDICTIONS, answers)
        if not outcome.diverged:
            model.save(job.folder / MODEL)
        hardware = model.device.described(training.optimiser.precision)
        provenance = Provenance.of(job, job.checksums(), seconds, hardware, encoder)
        TrialResult(outcome=outcome, provenance=provenance).write(job.output)
        kept_outputs.conclude(job)


def cut_examples(
    model: Network, examples: Sequence[Example], cached: Encode | None
) -> list[WindowedText]:
    texts = model.cut(examples)
    if cached and isinstance(model.input, input_layers.FrozenEncoder):
        from encoderlab.nn.encoders import feature_cache  # imports transformers, which is slow

        feature_cache.Cache(cached, model.input.transformer).attach(texts)
    return texts
