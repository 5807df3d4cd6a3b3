"""This job scores a run's saved model for one seed on the held-out test split."""

from pathlib import Path

from encoderlab import files, kinds, methods
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import checkpoint_inputs
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.runs.results import MODEL, PREDICTIONS, RUNS, SCORES, Evaluation
from encoderlab.text.examples import Example, SavedPrediction


class Evaluate(Job):
    """Test one seed of a run. Its VERSION is part of the run's key."""

    RULE = "test"
    AREA = RUNS
    OUTPUTS = (SCORES, PREDICTIONS)

    kind: str
    language: str
    selection: Path
    examples: Path
    checkpoint: Checkpoint | None = None
    features: Encode | None = None

    @property
    def key(self) -> str:
        return self.name

    def inputs(self) -> Inputs:
        return {
            "selection": [self.selection],
            "examples": [self.examples],
            "encoder": checkpoint_inputs(self.checkpoint),
            "features": [self.features.output] if self.features else [],
        }

    def work(self, site: Site) -> demands.Work:
        size = demands.megabytes(self.examples)
        if self.checkpoint and not self.features:
            return demands.transformer_work(site, 4000, demands.ENCODING * size)
        return demands.Work(2500, demands.few_threads(site), demands.HEAD_EPOCH * size)

    def run(self) -> None:
        kind, examples = kinds.get(self.kind), Example.read_all(self.examples)
        if self.features:
            from encoderlab.methods.network_training import predict_from_features

            predictions = predict_from_features(self.folder / MODEL, examples, self.features.folder)
        else:
            predictions = list(
                methods.predict_in_chunks(methods.load_model(self.folder / MODEL), examples)
            )
        kind.write_predictions(self.folder, examples, predictions, self.language)
        SavedPrediction.write_all(
            self.folder / PREDICTIONS, map(SavedPrediction.of, examples, predictions)
        )
        Evaluation(
            scores=kind.score(examples, predictions),
            examples=len(examples),
            truncated=sum(prediction.truncated for prediction in predictions),
            data=files.sha256(self.examples),
        ).write(self.output)
