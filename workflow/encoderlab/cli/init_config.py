"""The config that `encoderlab init` writes: short, commented, and ready to run."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from encoderlab.cli.init import Look
from encoderlab.config.schema import Catalogue
from encoderlab.io.archives import split_member
from encoderlab.kinds.detection import KINDS
from encoderlab.pipeline.job import slug
from encoderlab.text.units import UNSPACED_LANGUAGES

FEW_ROWS, SOME_ROWS = 1500, 6000
_WORD = re.compile(r"[^\W\d][\w./@-]*")
_UNPRINTABLE = re.compile(
    "[^\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]"
)


def name_for(paths: list[str], catalogue: Catalogue) -> str:
    """The file's, or for several their folder's. It changes no built-in entry."""
    files = {split_member(path)[0] for path in paths}
    first = Path(min(files)).absolute()
    stem = first.parent.name if len(files) > 1 else Path(first.name.removesuffix(".gz")).stem
    name = slug(unicodedata.normalize("NFC", stem)).lstrip("-") or "mine"
    return (
        f"my-{name}" if name in {*catalogue.tasks, *catalogue.tables, *catalogue.recipes} else name
    )


def draft(found: Look, name: str, catalogue: Catalogue) -> Iterator[str]:
    guess, key = found.guess, _value(name)
    kind = KINDS[guess.answer]
    yield "# A first comparison. docs/configuration.md describes every key."
    yield f"default: [{key}]"
    yield from ["", "tasks:", f"  {key}:", f"    kind: {kind}"]
    unknown = "not recognised; any code of a language with spaces will do" * (
        found.language == "und"
    )
    yield _line(2, "language", found.language, unknown)
    for part, path in found.paths.items():
        yield _line(2, part, path, f"{found.rows:,} rows, split 70 / 10 / 20" * (part == "files"))
    yield _line(2, "columns", guess.columns, "")
    if guess.others:
        others = ", ".join(f"{column} (--{role})" for column, role in guess.others.items())
        yield "    # " + _one_line(f"Other columns that could be the answer: {others}")
    for habit, (value, reason) in found.habits.items():
        yield _line(2, habit, value, reason)
    few, some = found.rows < FEW_ROWS, found.rows < SOME_ROWS
    head: dict[str, Any] = {
        "epochs": 12 if few else 8,
        "batch_size": 8 if few else 32 if some else 64,
    }
    family = "bert" if found.language == "zh" else "xlmr"
    if kind == "spans":
        models, recipes = ["baseline", "bilstm-crf", f"{family}-bilstm-crf"], {name: head}
        models += ["best-zh-spans"] * (found.language == "zh")
    else:
        models = ["baseline", f"{family}-frozen", f"{family}-tuned"]
        tuning = {"epochs": 5 if few else 3, "batch_size": 8 if few else 16 if some else 32}
        recipes = {f"{name}-head": head, f"{name}-tuning": tuning | {"learning_rates": [3e-5]}}
        yield from _classifiers(models[1:], list(recipes), catalogue, family)
    yield from ["", "recipes:  # short enough for a laptop; more epochs or rates may gain a little"]
    yield from (_line(1, recipe, keys, "") for recipe, keys in recipes.items())
    yield from ["", "tables:", f"  {key}:", f"    tasks: [{key}]"]
    vietnamese = "bamibert and phobert are built in too" * (found.language == "vi")
    yield _line(2, "models", models, vietnamese)
    tokens = found.longest * (1 if found.language in UNSPACED_LANGUAGES else 1.5)
    yield _line(2, "seq_lens", [128 if tokens <= 128 else 256], "tokens that a model sees at once")
    seeds = [0, 1, 2] if kind == "spans" and some else [0]
    yield _line(2, "seeds", seeds, "[0, 1, 2] shows the spread over seeds" * (len(seeds) == 1))
    if kind == "spans":
        yield _line(2, "recipe", name, "")


def _classifiers(
    names: list[str], recipes: list[str], catalogue: Catalogue, family: str
) -> Iterator[str]:
    encoder = catalogue.models[f"{family}-bilstm-crf"].encoder
    yield from ["", "models:", f"  {names[0]}:"]
    yield _line(2, "encoder", encoder, "")
    yield from ["    frozen: true", "    context: bilstm", _line(2, "recipe", recipes[0], "")]
    yield f"  {names[1]}:  # slow without a GPU"
    yield from [_line(2, "encoder", encoder, ""), _line(2, "recipe", recipes[1], "")]


def _line(depth: int, key: str, value: Any, comment: str) -> str:
    return f"{'  ' * depth}{_value(key)}: {_value(value)}" + f"  # {comment}" * bool(comment)


def _value(value: Any) -> str:
    """YAML on one line. A name is quoted unless it reads back as itself."""
    match value:
        case dict():
            return "{" + ", ".join(f"{key}: {_value(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_value, value)) + "]"
        case str() if _WORD.fullmatch(value) and yaml.safe_load(value) == value:
            return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda odd: f"\\u{ord(odd[0]):04x}", quoted)


def _one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)
