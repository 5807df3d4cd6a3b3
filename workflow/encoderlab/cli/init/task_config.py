"""Choose the models and the recipes that suit a drafted task, and write them as a config."""

from collections.abc import Iterator
from statistics import quantiles
from typing import Any

from encoderlab import kinds
from encoderlab.cli.init.writing import flow, key_line
from encoderlab.config.schema import Catalogue
from encoderlab.detection.survey import spread
from encoderlab.drafting.draft import Draft
from encoderlab.text.units import UNSPACED_LANGUAGES, unit_splitter
from encoderlab.text.wording import printable

FEW_ROWS, SOME_ROWS = 1500, 6000
_UNKNOWN_LANGUAGE = "not recognised; any code of a language with spaces will do"
_VIETNAMESE_MODELS = "bamibert and phobert are built in too"
_NOT_COPIED = {"encoder", "title", "recipe"}  # The table has a recipe of its own.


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
            yield key_line(key, value, comments.get(key, ""))
        if key == "columns" and found.left_out:
            yield f"    # Columns left out: {printable(', '.join(found.left_out))}"


def config_lines(
    found: Draft, name: str, catalogue: Catalogue, encoders: dict[str, str]
) -> Iterator[str]:
    """Yield a config with one task and its table. Any `encoders` replace the suggested one."""
    key, language = flow(name), found.keys["language"]
    kind = kinds.get(found.keys["kind"])
    is_tagged, has_questions = "crf" in kind.outputs, bool(found.examples[0].question)
    yield "# A first comparison. docs/configuration.md describes every key."
    yield from [f"default: [{key}]", "", "tasks:", f"  {key}:", *_task_lines(found)]
    few, some = len(found.examples) < FEW_ROWS, len(found.examples) < SOME_ROWS
    head = {"epochs": 12 if few else 8, "batch_size": 8 if few else 32 if some else 64}
    family = "bert" if language == "zh" else "xlmr"
    recipes: dict[str, Any]
    if is_tagged:
        suggested = {"bilstm-crf": f"{family}-bilstm-crf"}
        if language == "zh" and kind.has_spans:
            suggested["targets"] = "best-zh-spans"
        own, recipes = _taggers(catalogue, suggested, encoders), {name: head}
        models = ["baseline", "bilstm-crf", *(own or suggested.values())]
        yield from ["", "models:"] if own else []
        yield from (f"  {flow(model)}: {flow(keys)}" for model, keys in own.items())
    else:
        tuning = {"epochs": 5 if few else 3, "batch_size": 8 if few else 16 if some else 32}
        recipes = {f"{name}-head": head, f"{name}-tuning": tuning | {"learning_rates": [3e-5]}}
        usual = {family: catalogue.models[f"{family}-bilstm-crf"].encoder}
        models = ["baseline"]
        yield from ["", "models:"]
        for stem, encoder in (encoders or usual).items():
            models += [frozen := f"{stem}-frozen", tuned := f"{stem}-tuned"]
            yield from [f"  {flow(frozen)}:", key_line("encoder", encoder), "    frozen: true"]
            yield from ["    context: bilstm", key_line("recipe", f"{name}-head")]
            yield f"  {flow(tuned)}:  # slow without a GPU"
            yield from [key_line("encoder", encoder), key_line("recipe", f"{name}-tuning")]
    yield from ["", "recipes:  # short enough for a laptop; more epochs or rates may gain a little"]
    yield from (f"  {flow(recipe)}: {flow(keys)}" for recipe, keys in recipes.items())
    yield from ["", "tables:", f"  {key}:", f"    tasks: [{key}]"]
    yield key_line("models", models, _VIETNAMESE_MODELS if language == "vi" else "")
    lengths = [len(unit_splitter(language)(e.whole_text[:2000])) for e in spread(found.examples)]
    tokens = quantiles(2 * lengths, n=20)[-1] * (1 if language in UNSPACED_LANGUAGES else 1.5)
    length = 128 if tokens <= 128 else 384 if has_questions and tokens > 256 else 256
    yield key_line("seq_lens", [length], "tokens that a model sees at once")
    if is_tagged and some:
        yield key_line("seeds", [0, 1, 2])
    else:
        yield key_line("seeds", [0], "[0, 1, 2] shows the spread over seeds")
    if is_tagged:
        yield key_line("recipe", name)


def _taggers(
    catalogue: Catalogue, suggested: dict[str, str], encoders: dict[str, str]
) -> dict[str, dict[str, Any]]:
    """Return the built-in models that are `suggested` by role, over each of these encoders."""
    return {
        f"{name}-{role}": {"encoder": encoder}
        | catalogue.models[model].model_dump(exclude_defaults=True, exclude=_NOT_COPIED)
        for name, encoder in encoders.items()
        for role, model in suggested.items()
    }
