"""The test: a run's saved model for one seed, on examples that chose nothing."""

from encoderlab import files
from encoderlab.models import saved
from encoderlab.plan.model_jobs import MODEL, PREDICTIONS, Evaluate
from encoderlab.scoring.metrics import score
from encoderlab.text.examples import Example, Prediction
from encoderlab.training.results import Evaluation


def evaluate(job: Evaluate) -> None:
    examples, model = Example.read_all(job.examples), saved.open_model(job.folder / MODEL)
    if job.features:
        from encoderlab.models.inputs import Frozen  # a baseline needs no torch
        from encoderlab.training.features import Cache

        layer = getattr(model, "input", None)
        assert isinstance(layer, Frozen)
        layer.attach = Cache(job.features, layer.transformer).attach
    found = list(saved.answer_all(model, examples))
    Prediction.write_all(job.folder / PREDICTIONS, map(Prediction.of, examples, found))
    Evaluation(
        scores=score(job.kind, examples, found),
        examples=len(examples),
        truncated=sum(guess.truncated for guess in found),
        data=files.sha256(job.examples),
    ).write(job.output)
