"""The test: a run's saved model for one seed, on examples that chose nothing."""

from encoderlab import files
from encoderlab.models import description, saved
from encoderlab.plan.model_jobs import MODEL, Evaluate
from encoderlab.scoring.metrics import score
from encoderlab.text.examples import Answer, Example, Prediction
from encoderlab.training.results import Evaluation


def evaluate(job: Evaluate) -> None:
    examples = Example.read_all(job.examples)
    found, truncated = _predict(job, examples)
    Prediction.write_all(
        job.folder / "predictions.jsonl",
        (Prediction(id=e.id, **dict(answer)) for e, answer in zip(examples, found, strict=True)),
    )
    Evaluation(
        scores=score(job.kind, examples, found),
        examples=len(examples),
        truncated=truncated,
        data=files.sha256(job.examples),
    ).write(job.output)


def _predict(job: Evaluate, examples: list[Example]) -> tuple[list[Answer], int]:
    """The answers, and how many texts were cut short."""
    folder = job.folder / MODEL
    if not isinstance(described := description.read(folder), description.Network):
        return saved.open_model(folder).answers(examples), 0
    from encoderlab.training.trial import cut_examples  # a baseline needs no torch

    model = saved.open_network(described, folder)
    texts = cut_examples(model, examples, job.features)
    return model.decode(texts), sum(text.truncated for text in texts)
