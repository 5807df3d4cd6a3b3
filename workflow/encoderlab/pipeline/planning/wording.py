"""What ran, in the words of a caption."""

from pathlib import Path

from encoderlab.config import recipes
from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, Catalogue, Model, Pretrained, Table
from encoderlab.text.segmenters import SEGMENTERS


def source(catalogue: Catalogue, table: Table, model: Model) -> str:
    if model.encoder is None:
        kinds = {catalogue.tasks[task].kind == "spans" for task in table.tasks}
        ways = {True: "looks up the training set's spans", False: "TF-IDF with a linear SVM"}
        return ", or ".join(way for spans, way in ways.items() if spans in kinds)
    if model.encoder == CHARACTERS:
        return "characters learned from the task, whatever the length"
    state = "frozen" if model.frozen else "tuned"
    if vectors := catalogue.vectors.get(model.encoder):
        corpora = _corpora(catalogue, vectors)
        return f"{vectors.dimensions}-dimensional word2vec from {corpora}, {state}"
    if model.segmenter:
        state += f", on {SEGMENTERS[model.segmenter].title}'s words"
    if own := catalogue.encoders.get(model.encoder):
        start = Path(own.base.partition("@")[0]).name if own.base else None
        start = start or f"{counted(own.layers, 'layer')} of width {own.width}"
        if not own.epochs:
            return f"{start} without {'more ' * bool(own.base)}pretraining, {state}"
        epochs = counted(own.epochs, "epoch")
        return f"{start} pretrained here for {epochs} on {_corpora(catalogue, own)}, {state}"
    folder = Path(model.encoder).expanduser()
    if folder.is_dir():
        return f"the local checkpoint {folder.name}, {state}"
    return f"{model.encoder.partition('@')[0]}, {state}"


def _corpora(catalogue: Catalogue, entry: Pretrained) -> str:
    return " and ".join(
        "the task's training text" if name == TASK_CORPUS else catalogue.corpora[name].title or name
        for name in entry.corpora
    )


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
    if schedule.overflow == "truncate" and model.encoder != CHARACTERS:
        parts.append("text past the length cut off and its spans counted as missed")
    return ", ".join(parts)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
