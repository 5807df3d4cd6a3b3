"""The baseline's trial, which has no epochs and no learning rate."""

import time

from encoderlab.errors import InputError
from encoderlab.models import lookup
from encoderlab.models.saved import open_model
from encoderlab.plan.model_jobs import DESCRIPTION, MODEL, Memorise
from encoderlab.provenance import Provenance
from encoderlab.scoring.metrics import score
from encoderlab.scoring.outcomes import Outcome
from encoderlab.text.examples import Example
from encoderlab.training.results import TrialResult


def memorise(job: Memorise) -> None:
    started = time.monotonic()
    examples, dev = Example.read_all(job.train), Example.read_all(job.dev)
    folder, kind, language = job.folder / MODEL, job.reading.kind, job.reading.language
    if kind == "spans":
        lookup.memorise(examples, language).write(folder / DESCRIPTION)
    elif any(example.labels for example in examples):
        from encoderlab.models import tfidf  # scikit-learn is slow to import

        tfidf.fit(examples, language, job.seed, folder)
    else:
        raise InputError(f"{job.name}: the training split has no aspects. Check its columns.")
    found = open_model(folder).answers(dev)
    TrialResult(
        outcome=Outcome(learning_rate=None, seed=job.seed, dev=score(kind, dev, found)),
        provenance=Provenance.of(job, job.checksums(), time.monotonic() - started),
    ).write(job.output)
