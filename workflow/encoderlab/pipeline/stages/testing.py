"""The test: a run's saved model for one seed, on examples that chose nothing."""

from encoderlab import files
from encoderlab.methods import saved
from encoderlab.pipeline.stages.model_jobs import MODEL, PREDICTIONS, Evaluate
from encoderlab.runs.results import Evaluation
from encoderlab.scoring.metrics import score
from encoderlab.text.examples import Example, SavedPrediction


def evaluate(job: Evaluate) -> None:
    examples, model = Example.read_all(job.examples), saved.open_model(job.folder / MODEL)
    if job.features:
        from encoderlab.nn.encoders.feature_cache import Cache
        from encoderlab.nn.input_layers import FrozenEncoder  # a baseline needs no torch

        layer = getattr(model, "input", None)
        assert isinstance(layer, FrozenEncoder)
        layer.attach = Cache(job.features, layer.transformer).attach
    found = list(saved.answer_all(model, examples))
    SavedPrediction.write_all(job.folder / PREDICTIONS, map(SavedPrediction.of, examples, found))
    Evaluation(
        scores=score(job.kind, examples, found),
        examples=len(examples),
        truncated=sum(guess.truncated for guess in found),
        data=files.sha256(job.examples),
    ).write(job.output)
