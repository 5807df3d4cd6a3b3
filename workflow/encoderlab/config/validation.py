"""From Snakemake's merged config to a catalogue, or to every mistake in it at once."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, Catalogue, Model, Task
from encoderlab.config.suites import with_suites
from encoderlab.errors import InputError, excerpt, nearest

PRETRAINED = ("vectors", "tokenizers", "encoders")
_FILE_NAME = re.compile(r"[^./\s][^/{}\x00-\x1f]{0,59}")
_MAYBE_VIETNAMESE = ("vi", "vie", "und")


def validate(config: Mapping[str, Any]) -> Catalogue:
    try:
        catalogue = Catalogue.model_validate(_without_nulls(with_suites(config)))
    except ValidationError as error:
        # A union reports once for each of its members; the first says enough.
        explained = dict(map(_explain, reversed(error.errors())))
        mistakes = [f"{place}: {message}" for place, message in reversed(explained.items())]
    else:
        mistakes = [*_unusable_names(catalogue), *_unknown_names(catalogue)]
        mistakes = mistakes or [*_impossible_pairs(catalogue)]
    if mistakes:
        raise InputError("\n  ".join(["The configuration cannot be used:", *mistakes]))
    return catalogue


def check_table(catalogue: Catalogue, name: str) -> None:
    """Refuse a table in which a row would be named for a key that cannot affect its task.

    Only a table that is asked for is checked, so that it stands in the way of no other.
    """
    table = catalogue.tables.get(name)
    if table is None:
        return
    mistakes = []
    for model in table.models:
        tasks_by_misfit: dict[tuple[str, str], list[str]] = {}
        for task in table.tasks:
            if task not in catalogue.without:
                for misfit in _misfits(catalogue.models[model], catalogue.tasks[task]):
                    tasks_by_misfit.setdefault(misfit, []).append(f"'{task}'")
        mistakes += [
            f"tables.{name}: '{model}' has {problem}, so it does not fit {', '.join(tasks)}. "
            f"Take one of them out of the table, or use a model {remedy}."
            for (problem, remedy), tasks in tasks_by_misfit.items()
        ]
    if mistakes:
        raise InputError("\n  ".join(["The configuration cannot be used:", *mistakes]))


def _misfits(model: Model, task: Task) -> Iterator[tuple[str, str]]:
    """Yield each key of a model that a task cannot follow, and the kind of model that would do.

    `pooling: mean` and an empty `prompt` fit spans: they turn off a checkpoint's own head and
    prompt, which a model of spans never takes.
    """
    if task.kind == "spans":
        if model.pooling == "head":
            yield "'pooling: head', which is for labels and aspects", "without it"
        if model.prompt:
            yield "a 'prompt', which is for labels and aspects", "without one"
    elif model.output == "crf":
        yield "a CRF, which needs spans", "with 'output: linear'"
    elif model.lookup:
        yield (
            f"'output: {model.output}' and 'lookup', which need spans",
            "with 'output: linear' and no 'lookup'",
        )
    elif model.output != "linear":
        yield f"'output: {model.output}', which needs spans", "with 'output: linear'"
    # A segmented task brings its own words, which such a model reads in any language.
    if model.segmenter and task.language not in _MAYBE_VIETNAMESE and not task.segmented:
        yield "a 'segmenter', which needs 'language: vi'", "with 'segmenter: null'"


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {str(key): _without_nulls(item) for key, item in value.items() if item is not None}


def _explain(error: ErrorDetails) -> tuple[str, str]:
    """The entry and key that pydantic objects to, and the remedy."""
    path: list[str] = []
    owner: Any = Catalogue
    for step in error["loc"]:
        if not isinstance(owner, type) or not issubclass(owner, BaseModel):
            if get_args(owner)[:1] != (str,) or not path or path[-1] not in Catalogue.model_fields:
                break
            owner = get_args(owner)[1]
        elif step in owner.model_fields:
            owner = owner.model_fields[str(step)].annotation
        else:
            return ".".join([*path, str(step)]), f"unknown key. {nearest(step, owner.model_fields)}"
        path.append(str(step))
    given = excerpt(error["input"])
    match error["type"]:
        case "missing":
            message = "this key is missing. Add it."
        case "value_error":
            message = f"{error['ctx']['error']}."
        case "literal_error":
            valid = re.findall(r"'([^']*)'", error["ctx"]["expected"])
            message = f"{given} is not a valid value. {nearest(error['input'], valid)}"
        case "model_type" | "dict_type":
            message = f"{given} is not valid here. Write it as 'key: value' pairs."
        case _:
            message = f"{given} is not valid here. {error['msg']}."
    return ".".join(path), message


def _unusable_names(catalogue: Catalogue) -> Iterator[str]:
    for section in ("tasks", *PRETRAINED, "tables"):
        for name in getattr(catalogue, section):
            if not _FILE_NAME.fullmatch(name):
                yield (
                    f"{section}.{name}: this name becomes a file name. Use at most 60 characters, "
                    "without '/', braces or a leading dot."
                )
    for name in catalogue.sources:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            yield f"sources.{name}: name a source by its path inside data/raw."
    if TASK_CORPUS in catalogue.corpora:
        yield f"corpora.{TASK_CORPUS}: this name means a task's training text. Choose another."
    for name in [*catalogue.vectors, *catalogue.encoders]:
        if [CHARACTERS, *catalogue.vectors, *catalogue.encoders].count(name) > 1:
            yield f"'{name}' names two things that a model may read. Rename one."


def _unknown_names(catalogue: Catalogue) -> Iterator[str]:
    def check(place: str, names: Collection[str | None], section: str, *more: str) -> Iterator[str]:
        known = [*getattr(catalogue, section), *more]
        for name in names:
            if name is not None and name not in known:
                yield f"{place}: '{name}' is not declared under '{section}'. {nearest(name, known)}"

    yield from check("default", catalogue.default, "tables")
    yield from check("without", catalogue.without, "tasks")
    for section in PRETRAINED:
        for name, entry in getattr(catalogue, section).items():
            yield from check(f"{section}.{name}.corpora", entry.corpora, "corpora", TASK_CORPUS)
    for name, model in catalogue.models.items():
        yield from check(f"models.{name}.recipe", [model.recipe], "recipes")
    for name, table in catalogue.tables.items():
        yield from check(f"tables.{name}.tasks", table.tasks, "tasks")
        yield from check(f"tables.{name}.models", table.models, "models")
        yield from check(f"tables.{name}.recipe", [table.recipe], "recipes")


def _impossible_pairs(catalogue: Catalogue) -> Iterator[str]:
    for name, model in catalogue.models.items():
        given = {
            "segmenter": model.segmenter,
            "prompt": model.prompt,
            "pooling: head": model.pooling == "head",
        }
        if model.encoder in (CHARACTERS, *catalogue.vectors):
            for key in filter(given.get, given):
                yield f"models.{name}: '{key}' is for transformers. Remove it."
