"""The test: a run's saved model for one seed, on examples that chose nothing."""

from encoderlab import files
from encoderlab.models import description
from encoderlab.models.lookup import LookupTagger
from encoderlab.plan.model_jobs import Evaluate
from encoderlab.scoring.spans import score
from encoderlab.text.spans import Example, Prediction, Span
from encoderlab.training.results import MODEL, Evaluation


def evaluate(job: Evaluate) -> None:
    examples = Example.read_all(job.examples)
    found = _predict(job, examples)
    Prediction.write_all(
        job.folder / "predictions.jsonl",
        (Prediction(id=e.id, spans=spans) for e, spans in zip(examples, found, strict=True)),
    )
    Evaluation(
        scores=score(examples, found), examples=len(examples), data=files.sha256(job.examples)
    ).write(job.output)


def _predict(job: Evaluate, examples: list[Example]) -> list[list[Span]]:
    described = description.read(job.folder / MODEL)
    if isinstance(described, description.Lookup):
        return LookupTagger(described).spans([example.text for example in examples])
    from encoderlab.models.tagger import Tagger  # the baseline needs no torch
    from encoderlab.training.trial import cut_examples

    tagger = Tagger.load(described, job.folder / MODEL)
    return tagger.decode(cut_examples(tagger, examples, job.features))
