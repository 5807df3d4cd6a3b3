"""Declare the options that several commands have, and check the values that users give them."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from encoderlab.errors import InputError

if TYPE_CHECKING:
    from encoderlab.inference.predictor import Predictor

Options = Mapping[str, Any]  # of a command, as typer passes them
Command = Callable[..., None]

Directory = Annotated[
    Path, Option("--directory", "-d", exists=True, file_okay=False, help="Holds results/.")
]
Table = Annotated[str, Argument(help="Its name, or the path of one of its files.")]
Run = Annotated[
    Path, Argument(help="A table's name (its best model), a run's folder, or an export.")
]
Task = Annotated[str | None, Option(help="Which of the table's tasks.")]
Model = Annotated[str | None, Option(help="Which of the table's models.")]
Device = Annotated[
    str | None, Option(help="cpu, cuda, cuda:1 or mps. By default, a GPU if there is one.")
]
Documents = Annotated[
    str | None, Option(help="For retrieval: a file to search, instead of the task's documents.")
]
DocumentText = Annotated[str | None, Option(help="Its column of texts, if that is not recognised.")]
Top = Annotated[
    int | None, Option(min=1, max=100, help="For retrieval: the documents for a query, or else 10.")
]

# The options that say how a file is read, each with its help.
_COLUMN = "The column or JMESPath of"
COLUMNS = {
    "text": f"{_COLUMN} the text.",
    "pair": f"{_COLUMN} a second text.",
    "target": f"{_COLUMN} the targets.",
    "label": f"{_COLUMN} the label, the labels or the score.",
    "spans": f"{_COLUMN} spans with offsets.",
    "aspects": f"{_COLUMN} the aspects.",
    "tokens": f"{_COLUMN} the tokens.",
    "tags": f"{_COLUMN} the tokens' tags.",
    "question": f"{_COLUMN} the question.",
    "answers": f"{_COLUMN} a question's answers.",
}
VALUES = {
    "labels": "The names of the classes or tags, in order, with commas.",
    "offsets": "How spans are counted: code-points, utf-16, graphemes, crlf, inclusive.",
    "decimal": "The scores' decimal mark: a point or a comma.",
    "percent": "Whether 73% is a fraction, 0.73, or the number 73.",
    "drop_empty_runs": "Leave out long runs of rows without an answer.",
}
FILE = {
    "format": "A format such as tsv, instead of a guess.",
    "encoding": "One such as cp1252, instead of a guess.",
    "header": "Whether a first row names the columns.",
    "delimiter": "The sign between cells, or tab.",
    "quote": "The sign around a cell, or none.",
    "join_cells": "Join cells beyond the named columns to the text.",
    "rows": "The nested list of the rows, as in a[].b[].",
    "where": "A JMESPath condition on the rows to read.",
    "allow": "What looks misread and is not, such as extra-cells.",
}
_HELP = (COLUMNS | VALUES | FILE) | {
    "split": f"{_COLUMN} each row's split.",
    "group": f"{_COLUMN} what keeps rows together, such as their author.",
    "language": "A code such as zh, instead of a guess.",
    "kind": "The kind of task, such as classification.",
}
_TYPES = {"header": bool, "drop_empty_runs": bool, "join_cells": bool, "allow": list[str]}  # or str
_ANSWERS = ("target", "label", "spans", "aspects", "tags", "answers")


def shared(*names: str) -> Callable[[Command], Command]:
    """Give a command these options for reading files. Its last parameter, with **, gets them."""

    def with_options(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        vars(command)["__signature__"] = inspect.Signature([*own, *map(_parameter, names)])
        return command

    return with_options


def _parameter(name: str) -> inspect.Parameter:
    # Only --header has a form that denies it. typer makes that one if it is given no flag.
    flags = [] if name == "header" else ["--" + name.replace("_", "-")]
    hint = Annotated[_TYPES.get(name, str), Option(*flags, help=_HELP[name])]  # type: ignore
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)


def point_at_documents(
    predictor: "Predictor", documents: str | None, column: str | None, top: int | None
) -> None:
    """Apply the options for retrieval to a loaded model."""
    if top and not predictor.retrievers:
        raise InputError("This model searches no documents. Remove --top.")
    if column and not documents:
        raise InputError("--document-text names a column of --documents. Give that file too.")
    if documents:
        predictor.search_in(documents, **({"text": column} if column else {}))
    predictor.top = top or predictor.top


def table_name(target: str) -> str:
    """Return the name of the table that a `Table` argument stands for."""
    return Path(target).stem if "/" in target else target


def columns(options: Options) -> dict[str, str]:
    """Return the column that the options give each role."""
    if len(named := [f"--{role}" for role in _ANSWERS if options.get(role)]) > 1:
        raise InputError(f"A task has one kind of answer. Give one of {' and '.join(named)}.")
    given = are_set(options, "text", "pair", *_ANSWERS, "tokens", "question", "split", "group")
    return {"text_pair" if role == "pair" else role: name for role, name in given.items()}


def task_keys(options: Options) -> dict[str, Any]:
    """Return the keys of a task that the options set, apart from its columns and `FileKeys`."""
    from encoderlab.config import schema

    keys = are_set(options, "kind", "subset", "drop_empty_runs") | _language(options)
    for name, valid in {"decimal": (".", ","), "percent": get_args(schema.Percent)}.items():
        keys |= {name: _choice(name, options[name], valid)} if options.get(name) else {}
    ways = [_choice("offsets", x, get_args(schema.Offsets)) for x in _names(options.get("offsets"))]
    lists = {"labels": _names(options.get("labels")), "offsets": ways}
    return keys | are_set(lists, *lists)


def file_settings(options: Options) -> dict[str, Any]:
    """Return the settings of a `DataFile` that the options give."""
    from pydantic import ValidationError

    from encoderlab.config import schema

    keys = are_set(options, *schema.FileKeys.model_fields)
    if "format" in keys:
        keys["format"] = _choice("format", keys["format"], get_args(schema.Format))
    if allowed := _names(",".join(keys.get("allow", []))):
        keys["allow"] = [_choice("allow", name, get_args(schema.Allowance)) for name in allowed]
    try:
        return _language(options) | schema.FileKeys(**keys).model_dump(exclude_defaults=True)
    except ValidationError as error:
        first = error.errors()[0]
        option = "".join(f"--{name}: " for name in first["loc"][:1])
        raise InputError(f"{option}{first['msg'].removeprefix('Value error, ')}.") from None


def are_set(options: Options, *names: str) -> dict[str, Any]:
    values = ((name, options.get(name)) for name in names)
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values
        if value or (name == "header" and value is False)
    }


def _names(listing: str | None) -> list[str]:
    return [name.strip() for name in (listing or "").split(",") if name.strip()]


def _choice(option: str, name: str, valid: tuple[str, ...]) -> str:
    if name.lower() not in valid:
        raise InputError(f"--{option} cannot be '{name}'. Choose from: {', '.join(valid)}.")
    return name.lower()


def _language(options: Options) -> dict[str, str]:
    from encoderlab.config.schema import language_code

    try:
        return {"language": language_code(code)} if (code := options.get("language")) else {}
    except ValueError as problem:
        raise InputError(f"--language: {problem}.") from None
