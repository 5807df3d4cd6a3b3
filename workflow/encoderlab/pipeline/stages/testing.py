"""This job scores a run's saved model for one seed on the held-out test split."""

from pathlib import Path

from encoderlab import files, kinds, methods
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.methods.fitting import Context
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.read_runs import ReadRun, model_inputs, predicting_work
from encoderlab.runs.results import (
    FOLD_RESULTS,
    MODEL,
    PREDICTIONS,
    RUNS,
    SCORES,
    Evaluation,
    FoldResult,
)
from encoderlab.text.examples import Example, SavedPrediction


class Evaluate(Job):
    """Test one seed of a run. Its VERSION is part of the run's key."""

    RULE = "test"
    AREA = RUNS
    OUTPUTS = (SCORES, PREDICTIONS)

    method: methods.AnyMethod
    kind: str
    language: str
    selection: Path
    examples: Path
    checkpoint: EncoderFiles | None = None
    features: Encode | None = None
    has_folds: bool = False  # The folds' models have answered already, and the saved one saw all.
    members: list[ReadRun] = []

    @property
    def key(self) -> str:
        return self.name

    @property
    def group(self) -> str:
        return self.name.rpartition("/")[0]

    def inputs(self) -> Inputs:
        inputs = model_inputs(self.checkpoint, [self.features], self.members)
        return {"selection": [self.selection], "examples": [self.examples]} | inputs

    def work(self, site: Site) -> demands.Work:
        size = demands.megabytes(self.examples)
        if self.has_folds:
            return demands.Work(1000, 1, size)
        if self.members and not self.checkpoint:
            return predicting_work(site, self.members, self.examples)
        if self.checkpoint and not self.features:
            return demands.transformer_work(site, 4000, demands.ENCODING * size)
        return demands.Work(2500, demands.few_threads(site), demands.HEAD_EPOCH * size)

    def run(self) -> None:
        kind = kinds.get(self.kind, language=self.language)
        examples = Example.read_all(self.examples)
        predictions, truncated = (self._of_folds if self.has_folds else self._of_model)(examples)
        kind.write_predictions(self.folder, examples, predictions, self.language)
        SavedPrediction.write_all(self.folder / PREDICTIONS, predictions)
        Evaluation(
            scores=kind.score(examples, predictions),
            examples=len(examples),
            truncated=truncated,
            data=files.sha256(self.examples),
        ).write(self.output)

    def _of_folds(self, examples: list[Example]) -> tuple[list[SavedPrediction], int]:
        folds = FoldResult.read_all(self.folder / FOLD_RESULTS)
        by_id = {prediction.id: prediction for fold in folds for prediction in fold.test}
        return [by_id[example.id] for example in examples], sum(fold.truncated for fold in folds)

    def _of_model(self, examples: list[Example]) -> tuple[list[SavedPrediction], int]:
        """Return the saved model's predictions, and how many of the texts it cut off."""
        features = [self.features.folder] if self.features else []
        context = Context(runs=[run.saved for run in self.members], features=features)
        method = methods.on_kind(self.method, self.kind)
        found = method.predict_saved(self.folder / MODEL, examples, context)
        return list(map(SavedPrediction.of, examples, found)), sum(x.truncated for x in found)
