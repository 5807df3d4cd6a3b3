"""`encoderlab init` inspects a user's files and writes a short, commented config for them."""

import shlex
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from encoderlab import kinds
from encoderlab.cli.inspection import Inspection, inspect_files
from encoderlab.config.schema import Catalogue
from encoderlab.config.validation import validate
from encoderlab.errors import InputError
from encoderlab.files import write_lines
from encoderlab.home import HOME
from encoderlab.io.archives import split_member
from encoderlab.kinds.detection import KINDS
from encoderlab.pipeline.job import slug
from encoderlab.progress import say
from encoderlab.text.units import UNSPACED_LANGUAGES

FEW_ROWS, SOME_ROWS = 1500, 6000
_UNKNOWN_LANGUAGE = "not recognised; any code of a language with spaces will do"
_VIETNAMESE_MODELS = "bamibert and phobert are built in too"


def init(
    paths: list[str], given: dict[str, str], language: str | None, output: Path | None
) -> None:
    """Print the config and save it. `given` names columns by role, instead of detecting them."""
    found = inspect_files(paths, given, language)
    catalogue = validate(yaml.safe_load((HOME / "config.yaml").read_bytes()))
    name = task_name(paths, catalogue)
    lines = list(config_lines(found, name, catalogue))
    path = output or Path(f"{name}.yaml")
    if str(path) != "-" and path.exists():
        raise InputError(f"{path} exists. Delete it, or name another file with -o.")
    print("\n".join(lines))
    if str(path) != "-":
        write_lines(path, lines)
        say(f"\nWrote {path}. Check the columns above. Then:")
        say(f"  encoderlab run --configfile {shlex.quote(str(path))}")
        say(f"  encoderlab predict {shlex.quote(name)} FILE")


def task_name(paths: list[str], catalogue: Catalogue) -> str:
    """Name the task after its file, or the folder of several files, avoiding built-in names."""
    files = {split_member(path)[0] for path in paths}
    first = Path(min(files)).absolute()
    stem = first.parent.name if len(files) > 1 else Path(first.name.removesuffix(".gz")).stem
    name = slug(unicodedata.normalize("NFC", stem)).lstrip("-") or "mine"
    is_taken = name in {*catalogue.tasks, *catalogue.tables, *catalogue.recipes}
    return f"my-{name}" if is_taken else name


def config_lines(found: Inspection, name: str, catalogue: Catalogue) -> Iterator[str]:
    """Yield the lines of a config with one task, and a table that compares models on it."""
    detected, key, language = found.detected, _yaml(name), found.language
    kind = KINDS[detected.answer]
    token_level = kinds.get(kind).token_level
    yield "# A first comparison. docs/configuration.md describes every key."
    yield f"default: [{key}]"
    yield from ["", "tasks:", f"  {key}:", f"    kind: {kind}"]
    yield _line("language", language, _UNKNOWN_LANGUAGE if language == "und" else "")
    for part, path in found.paths.items():
        note = f"{found.rows:,} rows, split 70 / 10 / 20" if part == "files" else ""
        yield _line(part, path, note)
    yield _line("columns", detected.columns)
    if detected.others:
        others = ", ".join(f"{column} (--{role})" for column, role in detected.others.items())
        printable = "".join(c if c.isprintable() else " " for c in others)
        yield f"    # Other columns that could be the answer: {printable}"
    for setting, (value, reason) in found.settings.items():
        yield _line(setting, value, reason)
    few, some = found.rows < FEW_ROWS, found.rows < SOME_ROWS
    head = {"epochs": 12 if few else 8, "batch_size": 8 if few else 32 if some else 64}
    family = "bert" if language == "zh" else "xlmr"
    recipes: dict[str, Any]
    if token_level:
        models, recipes = ["baseline", "bilstm-crf", f"{family}-bilstm-crf"], {name: head}
        if language == "zh":
            models.append("best-zh-spans")
    else:
        models = ["baseline", f"{family}-frozen", f"{family}-tuned"]
        tuning = {"epochs": 5 if few else 3, "batch_size": 8 if few else 16 if some else 32}
        recipes = {f"{name}-head": head, f"{name}-tuning": tuning | {"learning_rates": [3e-5]}}
        encoder = _line("encoder", catalogue.models[f"{family}-bilstm-crf"].encoder)
        yield from ["", "models:", f"  {family}-frozen:", encoder]
        yield from ["    frozen: true", "    context: bilstm", _line("recipe", f"{name}-head")]
        yield f"  {family}-tuned:  # slow without a GPU"
        yield from [encoder, _line("recipe", f"{name}-tuning")]
    yield from ["", "recipes:  # short enough for a laptop; more epochs or rates may gain a little"]
    yield from (f"  {_yaml(recipe)}: {_yaml(keys)}" for recipe, keys in recipes.items())
    yield from ["", "tables:", f"  {key}:", f"    tasks: [{key}]"]
    yield _line("models", models, _VIETNAMESE_MODELS if language == "vi" else "")
    tokens = found.longest * (1 if language in UNSPACED_LANGUAGES else 1.5)
    yield _line("seq_lens", [128 if tokens <= 128 else 256], "tokens that a model sees at once")
    if token_level and some:
        yield _line("seeds", [0, 1, 2])
    else:
        yield _line("seeds", [0], "[0, 1, 2] shows the spread over seeds")
    if token_level:
        yield _line("recipe", name)


def _line(key: str, value: Any, comment: str = "") -> str:
    line = f"    {key}: {_yaml(value)}"
    return f"{line}  # {comment}" if comment else line


def _yaml(value: Any) -> str:
    """Return a value as YAML that is valid after a key, and also inside brackets."""
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=sys.maxsize
    )
    if len(listed.splitlines()) > 1:  # only double quotes keep a line break on one line
        listed = yaml.safe_dump(
            [value], default_flow_style=True, default_style='"', width=sys.maxsize
        )
    return listed.removeprefix("[").removesuffix("]\n")
