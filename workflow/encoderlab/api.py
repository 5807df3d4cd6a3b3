"""The functions that a script or a notebook calls. None of them needs Snakemake."""

from collections.abc import Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from encoderlab import kinds, methods
from encoderlab.config.schema import FILE_KEYS, Recipe, Table
from encoderlab.config.validation import refuse
from encoderlab.data import cleaning, gate, labelling
from encoderlab.data.quality import training_rows
from encoderlab.data.reading import ReadingSettings, refusal
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError, excerpt, nearest
from encoderlab.inference.model_location import locate
from encoderlab.inference.predictor import Predictor
from encoderlab.io.formats import named_file
from encoderlab.kinds.labelled_files import read_file
from encoderlab.methods.catalogue import load_catalogue
from encoderlab.methods.fitting import Context, Searched
from encoderlab.methods.trials import list_trials, points
from encoderlab.models.base import FittedModel
from encoderlab.progress import say
from encoderlab.retrieval.documents import Documents, GivenDocuments
from encoderlab.retrieval.reading import given_collection
from encoderlab.runs.results import AtPoint
from encoderlab.scoring.metrics import Scores
from encoderlab.text.examples import Example
from encoderlab.text.preparation import Preparation, are_trimmed
from encoderlab.text.wording import counted

_READING_KEYS = {
    *FILE_KEYS,
    *("offsets", "overlaps", "decimal", "percent", "drop_empty_runs"),
    *("labels", "label_columns", "separator", "keep_empty", "queries"),
}
# An example from `read` keeps its file's columns under this key of its `__dict__`. Unlike a field
# or a private attribute of pydantic's, such an entry counts in neither `==` nor `hash`.
_COLUMNS = "_columns"


def load(
    run: str | PathLike[str],
    task: str | None = None,
    model: str | None = None,
    device: str | None = None,
) -> Predictor:
    """Load a run's best seed on dev, an exported folder, or a table's best model.

    `task` and `model` choose among a table's. `device` is `cpu`, `cuda`, `cuda:1` or `mps`;
    without one, the model runs on a GPU if there is one.
    """
    return Predictor.load(locate(Path(run), task, model), device)


def read(
    path: str | PathLike[str], kind: str, language: str, merge: bool = True, **keys: Any
) -> list[Example]:
    """Read labelled examples from a file in any format.

    `keys` name each role's column, or are a task's keys such as `encoding` and `labels`. With
    `merge`, rows with the same text become one example with all their spans.
    """
    own = {key: keys.pop(key) for key in _READING_KEYS & keys.keys()}
    own = {key: fspath(x) if isinstance(x, PathLike) else x for key, x in own.items()}
    own |= {"kind": kind, "language": language, "files": fspath(path), "columns": keys}
    task = load_catalogue({"tasks": {"read": own}}).tasks["read"]
    reading = ReadingSettings.of(task, kinds.get(kind).token_level, composed=True)
    rows, problems = read_file(file := named_file(fspath(path), **reading.file_settings), reading)
    if problems:
        raise refusal(problems)
    queries = [named_file(name, language=task.language) for name in task.queries or []]
    cleaned, empty = cleaning.clean(kinds.get(kind).gathered(rows, queries), reading)
    settings = labelling.LabellingSettings.of(task, merge=merge and kinds.get(kind).has_spans)
    examples, unlabelled = labelling.label(cleaned, kinds.get(kind).labeller(settings), settings)
    # A single file may be one class of several, so it is `train` that checks the classes.
    gate.check(cleaned, examples, task.keep_empty, [*task.allow, *gate.OF_TRAINING])
    if dropped := [row for row in [*empty, *unlabelled] if row.reason != "merged"]:
        first = f"line {dropped[0].line} ({dropped[0].reason})"
        say(f"{file}: left out {counted(len(dropped), 'row')}, first {first}")
    columns = tuple(kinds.get(kind).input_columns(task.columns).items())
    for example in examples:
        vars(example)[_COLUMNS] = columns
    return list(examples)


def train(
    train: Sequence[Example],
    dev: Sequence[Example],
    kind: str,
    language: str,
    seq_len: int = 128,
    seed: int = 0,
    documents: GivenDocuments | None = None,
    **keys: Any,
) -> Predictor:
    """Train one model, and keep its best epoch on dev.

    `keys` are those of a config's model and recipe, such as `encoder`, `output` and `epochs`, and
    a task's `allow`. For retrieval, `documents` are what a model's `search_in` takes.
    If a key of the recipe has several values, the model that is best on dev is returned.
    """
    if kinds.get(kind).searches != (documents is not None):
        raise InputError("Give `documents` for retrieval, and for no other kind.")
    allow = keys.pop("allow", [])
    _check_settings(keys, seq_len, seed)
    keys = {key: fspath(x) if isinstance(x, PathLike) else x for key, x in keys.items()}
    recipe = {key: keys.pop(key) for key in Recipe.model_fields.keys() & keys}
    entry = {"kind": kind, "language": language, "files": "-", "allow": allow}
    config = {"tasks": {"task": entry}, "models": {"model": keys}, "recipes": {"recipe": recipe}}
    catalogue = load_catalogue(config)
    method, task = methods.of(catalogue, "model", kind), catalogue.tasks["task"]
    own = kinds.get(kind, language=task.language)
    refuse(f"The model has {x}. Use one {remedy}." for x, remedy in method.misfits(own, task))
    _check_examples(kind, train=train, dev=dev)
    gate.check([], train, False, task.allow)
    preparation = _preparation(train, dev)
    train, dev = (labelling.respelled(examples, train) for examples in (train, dev))
    table = Table(tasks=["task"], models=["model"], recipe="recipe", seeds=[seed])
    is_transformer = catalogue.input_type(encoder := method.needs.encoder) == "transformer"
    files = hub_models.obtain(str(encoder)) if is_transformer else None
    trials = list_trials(method, catalogue, table, task, seq_len, checkpoint=files)
    searched = None
    if documents is not None:
        searched = Searched(given_collection(documents, {}, task.language))
        _check_documents([*train, *dev], searched.documents)
    best: tuple[float, FittedModel, AtPoint] | None = None
    for trial, point in zip(trials, points(trials), strict=True):
        named = trial.model_copy(update={"name": f"model-{trial.name}"})
        model, outcome, *_ = method.fit(own, train, dev, named, Context(searched=searched))
        if model and not (best and best[0] >= own.merit(outcome.dev)):
            best = own.merit(outcome.dev), model, point
    if not best:
        raise InputError("Training diverged at every learning rate. Give lower 'learning_rates'.")
    if best[2].settings:
        say(f"Dev chose {best[2].described()}.")
    predictor = Predictor(best[1], preparation)
    predictor.training_rows = partial(list, train)
    return predictor


def score(model: Predictor, examples: Sequence[Example], kind: str) -> Scores:
    """Predict labelled examples, and return each metric of their kind of task."""
    _check_examples(kind, examples=examples)
    predictions = list(methods.predict_in_chunks(model.model, examples))
    if predictions[0].answer.keys() != examples[0].answer.keys():
        raise InputError(f"This model was not trained for the kind '{kind}'. Score another.")
    for retriever in model.retrievers[:1]:
        _check_documents(examples, retriever.searched())
    if caution := training_rows.caution(examples, model.training_rows(), "this model"):
        say(caution)
    own = kinds.get(kind, language=model.language)
    return own.score(labelling.respelled(examples, predictions), predictions)


def _preparation(train: Sequence[Example], dev: Sequence[Example]) -> Preparation:
    """Return how the examples were prepared, with the columns that `read` took them from."""
    used = (vars(one)[_COLUMNS] for one in [*train, *dev] if _COLUMNS in vars(one))
    return Preparation(
        trim=are_trimmed(one.text for one in train),
        columns=[dict(columns) for columns in dict.fromkeys(used)],
    )


def _check_documents(examples: Sequence[Example], documents: Documents) -> None:
    """Refuse documents of which the examples name none, and say if some are missing."""
    relevant = {key for one in examples for key, grade in (one.documents or {}).items() if grade}
    if (missing := relevant - documents.present(relevant)) and missing == relevant:
        raise InputError(
            f"The documents have none of those that the examples name, such as "
            f"{excerpt(min(missing))}. For a sheet, give the texts of its answers. "
            "Otherwise give a file or a mapping with those ids."
        )
    if missing:
        say(f"The documents lack {len(missing):,} of {len(relevant):,} relevant ones.")


def _check_settings(keys: dict[str, Any], seq_len: int, seed: int) -> None:
    every = [methods.get(name) for name in methods.METHODS]
    for key in keys.keys() & {key for method in every for key in method.naming_keys()}:
        raise InputError(f"`{key}` names another entry of a config. Use the pipeline for it.")
    if "search" in keys:
        raise InputError("`search` needs trials that can be paused. Use the pipeline for it.")
    known = {*Recipe.model_fields, *(key for method in every for key in method.model_fields)}
    refuse(f"{key}: unknown key. {nearest(key, known)}" for key in keys if key not in known)
    if seq_len < 4 or seed < 0:
        raise InputError("Give a `seq_len` of at least 4, and a `seed` of at least 0.")


def _check_examples(kind: str, **splits: Sequence[Example]) -> None:
    field = kinds.get(kind).field
    for name, examples in splits.items():
        if not (examples and all(field in example.answer for example in examples)):
            raise InputError(f"`{name}` has no examples of the kind '{kind}'. Use `read` for them.")
