"""The functions that a script or a notebook calls. None of them needs Snakemake."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from encoderlab import kinds, methods
from encoderlab.config import recipes
from encoderlab.config.schema import Recipe, Table
from encoderlab.config.validation import refuse
from encoderlab.data import cleaning, labelling, reading
from encoderlab.inference.model_location import locate
from encoderlab.inference.predictor import Predictor
from encoderlab.io import formats
from encoderlab.io.roles import Roles
from encoderlab.io.survey import named_file
from encoderlab.methods.validation import load_catalogue, misfits
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings
from encoderlab.progress import say
from encoderlab.text.examples import Example
from encoderlab.text.preparation import Preparation


def load(
    run: str | PathLike[str],
    task: str | None = None,
    model: str | None = None,
    device: str | None = None,
) -> Predictor:
    """Load a run's best seed on dev, an exported folder, or a table's best model on dev.

    `task` and `model` choose among a table's. `device` is `cpu`, `cuda`, `cuda:1` or `mps`;
    without one, the model runs on a GPU if there is one.
    """
    return Predictor.load(locate(Path(run), task, model), device)


def read(path: str | PathLike[str], kind: str, language: str, **columns: str) -> list[Example]:
    """Read labelled examples from a file in any format. `columns` name each role's column."""
    keys = {"kind": kind, "language": language, "files": fspath(path), "columns": columns}
    language = load_catalogue({"tasks": {"read": keys}}).tasks["read"].language
    task, file, problems = kinds.get(kind), named_file(fspath(path), language), list[str]()
    roles = Roles(task.shapes, columns)
    parsed = formats.parse(file, roles)
    rows = reading.read_rows(
        parsed,
        lambda row: task.read(roles.values(row.cells), language),
        file.path.name,
        str(file),
        problems,
    )
    cleaned, empty = cleaning.clean(rows, cleaning.CleaningSettings(composed=True))
    if problems:
        raise reading.refusal(problems)
    settings = labelling.LabellingSettings(language=language)
    examples, unlabelled = labelling.label(cleaned, task.labeller(settings), settings)
    if dropped := [*empty, *unlabelled]:
        first = f"line {dropped[0].line} ({dropped[0].reason})"
        say(f"{file}: {len(dropped):,} rows are left out, first {first}")
    return examples


def train(
    train: Sequence[Example],
    dev: Sequence[Example],
    kind: str,
    language: str,
    seq_len: int = 128,
    seed: int = 0,
    **keys: Any,
) -> Predictor:
    """Train one model, and keep its best epoch on dev.

    `keys` are those of a config's model and recipe, such as `encoder`, `output` and `epochs`.
    With several `learning_rates`, the model of the one that is best on dev is returned.
    """
    refuse(
        f"`{name}` has no examples."
        for name, own in {"train": train, "dev": dev}.items()
        if not own
    )
    recipe = {key: keys.pop(key) for key in Recipe.model_fields.keys() & keys}
    task = {"kind": kind, "language": language, "files": "-"}
    catalogue = load_catalogue(
        {"tasks": {"task": task}, "models": {"model": keys}, "recipes": {"recipe": recipe}}
    )
    entry, model, own = catalogue.tasks["task"], catalogue.models["model"], kinds.get(kind)
    refuse(
        f"The model has {problem}. Use one {remedy}." for problem, remedy in misfits(model, entry)
    )
    table = Table(tasks=["task"], models=["model"], recipe="recipe", seq_lens=[seq_len])
    method = methods.get(methods.name_of(model))
    text = own.input_settings(catalogue, table, entry, model, seq_len)
    shared = {"name": "model", "reading": text, "seed": seed, **method.settings(own, model)}
    trials = [TrialSettings(**shared)]
    if method.has_recipe:
        schedule, rates = recipes.resolve(catalogue, table, model)
        shared |= {
            "input": catalogue.input_type(model),
            "schedule": schedule,
            "layers": model.layers,
        }
        if shared["input"] == "transformer":
            from encoderlab.downloads import hub_models

            shared["checkpoint"] = hub_models.obtain(str(model.encoder))
        trials = [NetworkSettings(**shared, learning_rate=rate) for rate in rates]
    fitted = (method.fit(own, train, dev, trial) for trial in trials)
    predictors = (Predictor(one, Preparation()) for one in fitted)
    choose = min if own.selects_lowest else max
    return choose(predictors, key=lambda one: next(iter(score(one, dev, kind).values())))


def score(model: Predictor, examples: Sequence[Example], kind: str) -> dict[str, float]:
    """Predict labelled examples, and return each metric of their kind of task."""
    return kinds.get(kind).score(examples, list(methods.predict_in_chunks(model.model, examples)))
