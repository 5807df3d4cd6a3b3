"""`encoderlab init` inspects a user's files and writes a short, commented config for them."""

import shlex
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from encoderlab import kinds
from encoderlab.config.schema import Catalogue
from encoderlab.config.validation import validate
from encoderlab.detection.survey import spread
from encoderlab.drafting.draft import Draft, draft
from encoderlab.drafting.sources import Sources, is_hub_name
from encoderlab.drafting.splits import Parts
from encoderlab.errors import InputError
from encoderlab.files import write_lines
from encoderlab.home import HOME
from encoderlab.io.data_file import split_member
from encoderlab.pipeline.job import slug
from encoderlab.progress import say
from encoderlab.text.units import UNSPACED_LANGUAGES, unit_splitter

EXAMPLES_SHOWN, CHARACTERS_SHOWN = 3, 150
FEW_ROWS, SOME_ROWS = 1500, 6000
_UNKNOWN_LANGUAGE = "not recognised; any code of a language with spaces will do"
_VIETNAMESE_MODELS = "bamibert and phobert are built in too"


def init(
    typed: Parts,
    given: dict[str, str],
    keys: dict[str, Any],
    file_settings: dict[str, Any],
    output: Path | None,
) -> None:
    """Print the config and save it. `given` names columns by role, and `keys` are the task's."""
    paths = [path for own in typed.values() for path in own]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sources = Sources(file_settings, Path(scratch), subset=keys.get("subset"))
        if len(typed.get("files", [])) == 1 and (sources.subset or is_hub_name(paths[0])):
            sources.dataset, paths = paths[0], [paths[0].partition("@")[0]]
        found = draft(sources, typed, given, keys)
    catalogue = validate(yaml.safe_load((HOME / "config.yaml").read_bytes()))
    name = task_name(paths, catalogue)
    lines = list(config_lines(found, name, catalogue))
    path = output or Path(f"{name}.yaml")
    if str(path) != "-" and path.exists():
        raise InputError(f"{path} exists. Delete it, or name another file with -o.")
    print("\n".join(lines), flush=True)
    say("\n".join(["", *map(_printable, _as_read(found))]))
    if str(path) != "-":
        write_lines(path, lines)
        say(f"\nWrote {path}. Check the examples above. Then:")
        say(f"  encoderlab run --configfile {shlex.quote(str(path))}")
        say(f"  encoderlab predict {shlex.quote(name)} FILE")


def _as_read(found: Draft) -> Iterator[str]:
    """Yield a few examples with different answers, and say what was not read."""
    kind = kinds.get(found.keys["kind"])
    labelled = [example for example in found.examples if example.label_names]
    # Only a text beyond ASCII shows whether the encoding is right.
    telling = [example for example in labelled if not example.text[:CHARACTERS_SHOWN].isascii()][:1]
    by_answer = {tuple(example.label_names): example for example in reversed(labelled)}
    firsts = set(map(id, by_answer.values()))
    order = [*telling, *(example for example in labelled if id(example) in firsts), *labelled[:9]]
    yield "Examples as they were read:"
    for example in list({id(example): example for example in order}.values())[:EXAMPLES_SHOWN]:
        texts = (_shortened(text) for text in (example.text, example.second_text) if text)
        yield f"  {'  |  '.join(texts)}"
        yield f"    -> {_shortened(', '.join(kind.shown(example, example)) or 'no answer')}"
    for reason, count in Counter(row.reason for row in found.dropped).most_common():
        first = next(row for row in found.dropped if row.reason == reason)
        yield f"Dropped as {reason}: {count:,}, first {first.file}, line {first.line}."
    yield from found.notes


def _shortened(text: str) -> str:
    return text if len(text) <= CHARACTERS_SHOWN else text[: CHARACTERS_SHOWN - 3] + "..."


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def task_name(paths: list[str], catalogue: Catalogue) -> str:
    """Name the task after its file, or the folder of several files, avoiding built-in names."""
    files = {split_member(path)[0] for path in paths}
    first = Path(min(files)).absolute()
    stem = (
        first.parent.name
        if len(files) > 1
        else first.name
        if first.is_dir()
        else Path(first.name.removesuffix(".gz")).stem
    )
    name = slug(unicodedata.normalize("NFC", stem)).lstrip("-") or "mine"
    is_taken = name in {*catalogue.tasks, *catalogue.tables, *catalogue.recipes}
    return f"my-{name}" if is_taken else name


def _task_lines(found: Draft) -> Iterator[str]:
    comments = dict(found.comments)
    if found.keys["language"] == "und":
        comments["language"] = _UNKNOWN_LANGUAGE
    if "files" in comments and "split" not in found.keys["columns"]:
        comments["files"] += ", split 70 / 10 / 20"
    if "train" in comments and "dev" not in comments:
        comments["train"] += ", of which a tenth is dev"
    for key, value in found.keys.items():
        if value is not None:
            yield _line(key, value, comments.get(key, ""))
        if key == "columns" and found.left_out:
            yield f"    # Columns left out: {_printable(', '.join(found.left_out))}"


def config_lines(found: Draft, name: str, catalogue: Catalogue) -> Iterator[str]:
    """Yield the lines of a config with one task, and a table that compares models on it."""
    key, language = _yaml(name), found.keys["language"]
    kind = kinds.get(found.keys["kind"])
    is_tagged, has_questions = "crf" in kind.outputs, bool(found.examples[0].question)
    yield "# A first comparison. docs/configuration.md describes every key."
    yield from [f"default: [{key}]", "", "tasks:", f"  {key}:", *_task_lines(found)]
    few, some = len(found.examples) < FEW_ROWS, len(found.examples) < SOME_ROWS
    head = {"epochs": 12 if few else 8, "batch_size": 8 if few else 32 if some else 64}
    family = "bert" if language == "zh" else "xlmr"
    recipes: dict[str, Any]
    if is_tagged:
        models, recipes = ["baseline", "bilstm-crf", f"{family}-bilstm-crf"], {name: head}
        if language == "zh" and kind.has_spans:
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
    lengths = [len(unit_splitter(language)(e.whole_text[:2000])) for e in spread(found.examples)]
    tokens = quantiles(2 * lengths, n=20)[-1] * (1 if language in UNSPACED_LANGUAGES else 1.5)
    length = 128 if tokens <= 128 else 384 if has_questions and tokens > 256 else 256
    yield _line("seq_lens", [length], "tokens that a model sees at once")
    if is_tagged and some:
        yield _line("seeds", [0, 1, 2])
    else:
        yield _line("seeds", [0], "[0, 1, 2] shows the spread over seeds")
    if is_tagged:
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
