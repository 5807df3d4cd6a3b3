"""Write a short, commented config: for a drafted task, or for a user's encoders on a suite."""

import math
import sys
from collections.abc import Iterator
from itertools import starmap
from typing import TYPE_CHECKING, Any

import yaml

from encoderlab.config import suites
from encoderlab.drafting.built_ins import built_in, model_keys, named_encoders
from encoderlab.errors import InputError, nearest
from encoderlab.text.wording import printable

if TYPE_CHECKING:  # A suite's config needs none of the readers, which are slow to import.
    from encoderlab.drafting.comparison import Comparison
    from encoderlab.drafting.draft import Draft

_UNKNOWN_LANGUAGE = "not recognised; any code of a language with spaces will do"
_VIETNAMESE_MODELS = "bamibert and phobert are built in too"
_MORE_SEEDS = "[0, 1, 2] shows the spread over seeds"
_SHORT_RECIPES = "short enough for a laptop; more epochs or rates may gain a little"


def for_task(found: "Draft", name: str, own: "Comparison") -> Iterator[str]:
    """Yield a config with one task, and a table that makes this comparison on it."""
    key = _flow(name)
    duration = f"about {_in_words(own.seconds)} on this machine, apart from downloads"
    yield f"# A first comparison, which takes {duration}."
    yield "# docs/reference/keys.md describes every key."
    yield from [f"default: [{key}]", "", "tasks:", f"  {key}:", *_task_lines(found, own.folds)]
    yield from ["", "models:"] if own.declared else []
    for model, keys in own.declared.items():
        yield from [f"  {_flow(model)}:", *starmap(_line, keys.items())]
    yield from ["", f"recipes:  # {_SHORT_RECIPES}"] if own.recipes else []
    yield from (f"  {_flow(recipe)}: {_flow(keys)}" for recipe, keys in own.recipes.items())
    yield from ["", "tables:", f"  {key}:", f"    tasks: [{key}]"]
    others = _VIETNAMESE_MODELS if found.keys["language"] == "vi" else ""
    yield _line("models", ["baseline", *own.kept], others)
    for model, seconds in own.slower.items():
        yield f"    # Slower: add {_flow(model)} to them for about {_in_words(seconds)} more."
    yield _line("seq_lens", [own.seq_len], "tokens that a model sees at once")
    yield _line("seeds", own.seeds, "" if own.seeds[1:] else _MORE_SEEDS)
    if own.recipe:
        yield _line("recipe", own.recipe)


def for_suite(suite: str, encoders: list[str]) -> Iterator[str]:
    """Yield a config that adds encoders to a suite's main table, which has the suite's name."""
    if suite not in (shipped := suites.shipped()):
        raise InputError(f"--suite: there is no suite '{suite}'. {nearest(suite, shipped)}")
    if encoders and not _compares_encoders(suite):
        others = ", ".join(filter(_compares_encoders, shipped))
        raise InputError(
            f"The suite '{suite}' compares no encoders: its recipes suit only its own models. "
            f"Remove --encoder, or choose from these suites: {others}."
        )
    yield "# docs/reference/suites.md describes this suite, and docs/reference/keys.md every key."
    yield from [f"suites: {_flow([suite])}", f"default: {_flow([suite])}"]
    table = built_in(suite).tables[suite]
    listed = [own for model in table.models if (own := model_keys(model, suite).get("encoder"))]
    known = {*listed, *(encoder.partition("@")[0] for encoder in listed)}
    if present := [encoder for encoder in encoders if encoder in known]:
        yield f"# Its table already has {', '.join(dict.fromkeys(present))}."
    if not (added := named_encoders([x for x in encoders if x not in known], suite)):
        return
    yield from ["", "models:"]
    yield from (f"  {_flow(name)}: {_flow({'encoder': own})}" for name, own in added.items())
    yield from ["", "tables:", f"  {_flow(suite)}:  # The suite gives its tasks and recipes."]
    yield _line("models", [*table.models, *added], "each is trained, so remove any you do not need")
    yield _line("seeds", table.seeds, _MORE_SEEDS)


def _compares_encoders(suite: str) -> bool:
    """Tell whether a suite's table lists models, of which none is combined or pretrained here."""
    models = [model_keys(name, suite) for name in built_in(suite).tables[suite].models]
    pretrained = built_in(suite).encoders
    return bool(models) and not any("of" in x or x.get("encoder") in pretrained for x in models)


def _task_lines(found: "Draft", folds: int | None) -> Iterator[str]:
    comments = dict(found.comments)
    if found.keys["language"] == "und":
        comments["language"] = _UNKNOWN_LANGUAGE
    if "files" in comments and "split" not in found.task.columns and not folds:
        comments["files"] += ", split 70 / 10 / 20"
    if "train" in comments and "dev" not in comments:
        comments["train"] += ", of which a tenth is dev"
    for key, value in found.keys.items():
        if value is not None:
            yield _line(key, value, comments.get(key, ""))
        if key == "columns" and found.left_out:
            yield f"    # Columns left out: {printable(', '.join(found.left_out))}"
        if key == "labels" and not found.examples:
            yield f"    # descriptions: {_flow({value[0]: 'What such texts are about'})}"
    if folds:
        rows = "every row that was not picked" if found.unlabelled else "every row"
        yield _line("folds", folds, f"{rows} is tested once; predict uses a model of all rows")


def _in_words(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    if minutes > 90:
        return f"{minutes / 60:.0f} hours"
    rounded = minutes if minutes < 15 else round(minutes, -1)
    return "a minute" if minutes == 1 else f"{rounded} minutes"


def _line(key: str, value: Any, comment: str = "") -> str:
    line = f"    {key}: {_flow(value)}"
    return f"{line}  # {comment}" if comment else line


def _flow(value: Any) -> str:
    """Return a value as YAML that is valid after a key, and also inside brackets."""
    one_line: dict[str, Any] = {"default_flow_style": True, "width": sys.maxsize}
    listed: str = yaml.safe_dump([value], allow_unicode=True, sort_keys=False, **one_line)
    if len(listed.splitlines()) > 1:  # only double quotes keep a line break on one line
        listed = yaml.safe_dump([value], default_style='"', **one_line)
    return listed.removeprefix("[").removesuffix("]\n")
