"""Turn a merged config into a catalogue, or report every mistake in it at once."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from encoderlab.config import further_tests
from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, Catalogue, listed
from encoderlab.config.suites import with_suites
from encoderlab.config.titles import without_stale_titles
from encoderlab.errors import InputError, excerpt, nearest

PRETRAINED = ("vectors", "tokenizers", "encoders")
_SECTIONS = {*Catalogue.model_fields, "also_test", "per_task"}  # they hold entries by name
_FILE_NAME = re.compile(r"[^./\s][^/{}\x00-\x1f]{0,59}")


def validate(
    config: Mapping[str, Any],
    read_model: Callable[[Any], Any],
    check: Callable[[Catalogue], Iterable[str]],
) -> Catalogue:
    """Return the catalogue that a config describes. `check` may yield further mistakes."""
    try:
        catalogue = Catalogue.model_validate(
            _without_nulls(without_stale_titles(with_suites(config))), context=read_model
        )
    except ValidationError as error:
        # A union reports once for each of its members; the first says enough.
        explained = dict(map(_explain, reversed(error.errors())))
        mistakes = [f"{place}: {message}" for place, message in reversed(explained.items())]
    else:
        checks = (_unusable_names, _unknown_names, further_tests.mistakes, check)
        mistakes = [mistake for own in checks for mistake in own(catalogue)]
    refuse(mistakes)
    return catalogue


def refuse(mistakes: Iterable[str]) -> None:
    """Raise one error that lists all of these mistakes, if there are any."""
    if found := list(mistakes):
        raise InputError("\n  ".join(["The configuration cannot be used:", *found]))


def key_error(key: str, message: str) -> ValidationError:
    """Return the error that a validator of an entry raises about one of its keys."""
    details: Any = {"type": "value_error", "loc": (key,), "input": key, "ctx": {"error": message}}
    return ValidationError.from_exception_data("entry", [details])


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {str(key): _without_nulls(item) for key, item in value.items() if item is not None}


def _explain(error: ErrorDetails) -> tuple[str, str]:
    """Return the entry and key that pydantic objects to, and a message with the remedy."""
    path: list[str] = []
    owner: Any = Catalogue
    for step in error["loc"]:
        if not isinstance(owner, type) or not issubclass(owner, BaseModel):
            if get_args(owner)[:1] != (str,) or not path or path[-1] not in _SECTIONS:
                break
            _, entry = get_args(owner)
            owner = get_args(entry)[0] if get_args(entry) else entry  # without its annotations
        elif step in owner.model_fields:
            owner = owner.model_fields[str(step)].annotation
        elif error["type"] == "extra_forbidden":
            return ".".join([*path, str(step)]), f"unknown key. {nearest(step, owner.model_fields)}"
        else:  # It is a key of the model's method.
            owner = None
        path.append(str(step))
    given = excerpt(error["input"])
    match error["type"]:
        case "missing":
            message = "this key is missing. Add it."
        case "value_error":
            message = as_sentence(error["ctx"]["error"])
        case "literal_error":
            valid = re.findall(r"'([^']*)'", error["ctx"]["expected"])
            message = f"{given} is not a valid value. {nearest(error['input'], valid)}"
        case "model_type" | "dict_type":
            message = f"{given} is not valid here. Write it as 'key: value' pairs."
        case _:
            message = f"{given} is not valid here. {error['msg']}."
    return ".".join(path), message


def as_sentence(mistake: object) -> str:
    return str(mistake) if str(mistake).endswith((".", "?")) else f"{mistake}."


def _unusable_names(catalogue: Catalogue) -> Iterator[str]:
    sections = {name: getattr(catalogue, name) for name in ("tasks", *PRETRAINED, "tables")}
    sections |= {f"tasks.{name}.also_test": x.also_test for name, x in catalogue.tasks.items()}
    sections["corpora"] = [name for name, corpus in catalogue.corpora.items() if corpus.clean]
    for section, names in sections.items():
        for name in names:
            if not _FILE_NAME.fullmatch(name):
                yield (
                    f"{section}.{name}: this name becomes part of a file name. Use at most 60 "
                    "characters, without '/', braces or a leading dot."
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
            yield from check(f"{section}.{name}.exclude", entry.exclude or [], "tasks")
    for name, encoder in catalogue.encoders.items():
        yield from check(f"encoders.{name}.validation", [encoder.validation], "corpora")
    for name, model in catalogue.models.items():
        for key, section in model.naming_keys().items():
            yield from check(f"models.{name}.{key}", listed(getattr(model, key)), section)
    for name, table in catalogue.tables.items():
        yield from check(f"tables.{name}.tasks", table.tasks, "tasks")
        yield from check(f"tables.{name}.corpora", table.corpora or [], "corpora")
        yield from check(f"tables.{name}.models", table.models, "models")
        yield from check(f"tables.{name}.recipe", [table.recipe], "recipes")
        yield from check(f"tables.{name}.per_task", table.per_task, "tasks")
        for task, own in table.per_task.items():
            yield from check(f"tables.{name}.per_task.{task}.models", own.models or [], "models")
            yield from check(f"tables.{name}.per_task.{task}.recipe", [own.recipe], "recipes")
