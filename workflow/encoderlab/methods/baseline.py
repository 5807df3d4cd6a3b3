"""The baseline's trial, which has no epochs and no learning rate."""

import time

from encoderlab.errors import InputError
from encoderlab.methods.saved import open_model
from encoderlab.models import lookup
from encoderlab.pipeline.stages.model_jobs import DESCRIPTION, DEV_PREDICTIONS, MODEL, Fit
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.results import TrialResult
from encoderlab.scoring.metrics import score
from encoderlab.scoring.outcomes import Outcome
from encoderlab.text.examples import Example, SavedPrediction


def memorise(job: Fit) -> None:
    started = time.monotonic()
    examples, dev = Example.read_all(job.train), Example.read_all(job.dev)
    folder, kind = job.folder / MODEL, job.reading.kind
    if kind == "spans":
        lookup.memorise(examples, dev, job.reading).write(folder / DESCRIPTION)
    elif any(example.labels for example in examples):
        from encoderlab.models import tfidf  # scikit-learn is slow to import

        tfidf.fit(examples, dev, job.reading, job.seed, job.least_texts, folder)
    else:
        raise InputError(f"{job.name}: the training split has no aspects. Check its columns.")
    found = open_model(folder).answers(dev)
    SavedPrediction.write_all(job.folder / DEV_PREDICTIONS, map(SavedPrediction.of, dev, found))
    TrialResult(
        outcome=Outcome(learning_rate=None, seed=job.seed, dev=score(kind, dev, found)),
        provenance=Provenance.of(job, job.checksums(), time.monotonic() - started),
    ).write(job.output)
