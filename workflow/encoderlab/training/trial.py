"""One neural trial: a task, a model, a length, a seed and a learning rate."""

import time
from collections.abc import Sequence

import numpy as np
import torch

from encoderlab.errors import InputError
from encoderlab.models import devices, inputs
from encoderlab.models.cutting import CutText, windows_of
from encoderlab.models.tagger import Tagger
from encoderlab.plan.model_jobs import Encode, Train
from encoderlab.scoring.spans import score
from encoderlab.text.spans import Example
from encoderlab.training import building, loop
from encoderlab.training.results import MODEL, Provenance, TrialResult


def train(job: Train) -> None:
    started = time.monotonic()
    torch.set_flush_denormal(True)  # a saturated LSTM's tiny gradients slow a CPU severalfold
    examples, dev = Example.read_all(job.train), Example.read_all(job.dev)
    tagger = building.build(job, examples)
    texts = cut_examples(tagger, examples, job.features.get("train"))
    dev_texts = cut_examples(tagger, dev, job.features.get("dev"))
    tags = [
        whole[window.first : window.first + len(window.anchors)]
        for example, text in zip(examples, texts, strict=True)
        for whole in [np.array(tagger.tags.encode(text.units, example.spans), np.int64)]
        for window in text.windows
    ]
    if not any(row.any() for row in tags):
        raise InputError(
            f"{job.name}: the training split has no span that this model can see. "
            "Check the task's columns and language."
        )
    outcome = loop.fit(
        job, tagger, windows_of(texts), tags, lambda: score(dev, tagger.decode(dev_texts))
    )
    if not outcome.diverged:
        tagger.save(job.folder / MODEL)
    seconds, encoder = time.monotonic() - started, tagger.description.checkpoint
    provenance = Provenance.of(job, seconds, _hardware(job), encoder)
    TrialResult(outcome=outcome, provenance=provenance).write(job.output)
    (job.folder / loop.CHECKPOINT).unlink(missing_ok=True)


def cut_examples(
    tagger: Tagger, examples: Sequence[Example], cached: Encode | None
) -> list[CutText]:
    texts = tagger.cut([example.text for example in examples])
    if cached and isinstance(tagger.input, inputs.Frozen):
        from encoderlab.training import features  # imports transformers, which is slow

        features.attach(cached, windows_of(texts), tagger.input.transformer)
    return texts


def _hardware(job: Train) -> str:
    gpu = devices.device().type == "cuda"
    name = torch.cuda.get_device_name() if gpu else torch.cpu.get_capabilities().get("cpu_name")
    precision = devices.effective(job.schedule.precision)
    return f"{name}, threads: {torch.get_num_threads()}, {precision}"
