"""The baseline's trial, which has no epochs and no learning rate."""

import time

from encoderlab.models import lookup
from encoderlab.models.description import DESCRIPTION
from encoderlab.plan.model_jobs import Memorise
from encoderlab.scoring.spans import score
from encoderlab.text.spans import Example
from encoderlab.training.results import MODEL, Outcome, Provenance, TrialResult


def memorise(job: Memorise) -> None:
    started = time.monotonic()
    model = lookup.memorise(Example.read_all(job.train), job.reading.language)
    dev = Example.read_all(job.dev)
    found = lookup.LookupTagger(model).spans([example.text for example in dev])
    model.write(job.folder / MODEL / DESCRIPTION)
    TrialResult(
        outcome=Outcome(learning_rate=None, seed=job.seed, dev=score(dev, found)),
        provenance=Provenance.of(job, time.monotonic() - started),
    ).write(job.output)
