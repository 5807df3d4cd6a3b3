"""What ran, in the words of a caption."""

from pathlib import Path

from encoderlab.catalogue import recipes
from encoderlab.catalogue.entries import CHARACTERS, TASK_CORPUS, Catalogue, Model, Table


def source(catalogue: Catalogue, model: Model) -> str:
    if model.encoder is None:
        return "looks up the training set's spans"
    if model.encoder == CHARACTERS:
        return "characters learned from the task, whatever the length"
    state = "frozen" if model.frozen else "tuned"
    if vectors := catalogue.vectors.get(model.encoder):
        corpora = " and ".join(
            "the task's training text"
            if name == TASK_CORPUS
            else catalogue.corpora[name].title or name
            for name in vectors.corpora
        )
        return f"{vectors.dimensions}-dimensional word2vec from {corpora}, {state}"
    folder = Path(model.encoder).expanduser()
    if folder.is_dir():
        return f"the local checkpoint {folder.name}, {state}"
    return f"{model.encoder.partition('@')[0]}, {state}"


def recipe(catalogue: Catalogue, table: Table, model: Model) -> str | None:
    if model.baseline:
        return None
    schedule, rates = recipes.resolve(catalogue, table, model)
    listed = ", ".join(f"{rate:g}" for rate in rates)
    parts = [
        counted(schedule.epochs, "epoch"),
        f"batch {schedule.batch_size}",
        f"learning rate {listed}" if len(rates) == 1 else f"learning rate among {listed}",
    ]
    if schedule.patience:
        parts[0] = f"at most {parts[0]} (patience {schedule.patience})"
    if schedule.overflow == "truncate":
        parts.append("text past the length cut off and its spans counted as missed")
    return ", ".join(parts)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
