"""Choose the models and the recipes that suit a drafted task, and estimate their time.

docs/reference/results.md has the measurements behind these choices.
"""

from statistics import fmean, quantiles
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.config.schema import CHARACTERS
from encoderlab.data.splits import dependence
from encoderlab.data.splits.folds import FEWEST_GROUPS_PER_FOLD
from encoderlab.drafting import durations
from encoderlab.drafting.built_ins import model_keys
from encoderlab.drafting.detection.survey import spread
from encoderlab.drafting.draft import Draft
from encoderlab.drafting.durations import Machine, Work
from encoderlab.text.units import ENGLISH, UNSPACED_LANGUAGES, unit_splitter

FEW_ROWS, SOME_ROWS = 1500, 6000
FOLDS, FEWEST_FOR_FOLDS = 5, 50  # The second counts groups of dependent rows.
MANY_CLASSES = 20  # as intents have, on which the larger sentence encoder is ahead
PAIRS_TO_READ_JOINTLY = 1000  # From here on, a model that sees both texts at once has enough.
RACED_RATES = [1e-3, 3e-3, 1e-2]  # for heads; a tuned encoder is too slow to try several
LABELS_EXPECTED = 500  # for the times of a task that has none yet
STUDENT = "fast"
ENGLISH_BERT = "google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e"
# With folds a model is trained six times, and three short epochs are nearly as good as five.
_IN_FOLDS: dict[str, Any] = {"epochs": 3, "batch_size": 8, "learning_rates": [1.5e-4]}
_OF_FEW_SENTENCES: dict[str, Any] = {
    "epochs": 12,
    "batch_size": 8,
    "learning_rates": [3e-3],
    "dropout": 0.2,
}

# What a token costs in each of these encoders, against one of base size.
COSTS = {"multilingual": 0.27, "e5": 0.3, "mpnet": 1, "minilm": 0.14}

Entries = dict[str, dict[str, Any]]  # of a section of the config, by name


class Comparison(NamedTuple):
    """A comparison is all of a drafted config apart from its task."""

    work: dict[str, Work]  # of each model beside the baseline, in the table's order
    declared: Entries  # those of them that are not built in
    recipes: Entries
    folds: int | None = None
    seeds: list[int] = [0]
    recipe: str | None = None  # the table's
    seq_len: int = 128
    kept: list[str] = []  # The others are too slow for a first comparison.

    @property
    def seconds(self) -> float:
        return durations.total(self.work, self.kept)

    @property
    def slower(self) -> dict[str, float]:
        """Return how many seconds each model that is left out would add."""
        others = (model for model in self.work if model not in self.kept)
        return {x: durations.total(self.work, [*self.kept, x]) - self.seconds for x in others}


def choose(found: Draft, name: str, encoders: dict[str, str], machine: Machine) -> Comparison:
    """Return a first comparison for the task `name`. Any `encoders` replace the usual ones."""
    language, texts = found.keys["language"], found.examples or found.unlabelled
    lengths = [len(unit_splitter(language)(e.whole_text[:2000])) for e in spread(texts)]
    per_unit = 1 if language in UNSPACED_LANGUAGES else 1.5
    per_text = fmean(lengths) * per_unit + 2
    tokens, further = (len(own) * per_text for own in (found.examples, found.unlabelled))
    longest = quantiles(2 * lengths, n=20)[-1] * per_unit
    length = 128 if longest <= 128 else 384 if texts[0].question and longest > 256 else 256
    plan = _of_tokens if kinds.get(found.keys["kind"]).token_level else _of_texts
    if found.examples:
        own = plan(found, name, encoders, tokens, machine)
    else:
        own = _from_names(found, name, encoders, LABELS_EXPECTED * per_text, further, machine)
    # Each encoder that the user has named keeps its first row, however long that takes.
    firsts = {keys["encoder"]: model for model, keys in reversed(own.declared.items())}
    required = [firsts[encoder] for encoder in encoders.values()]
    required += [] if found.examples else [*own.declared][:2]
    kept = durations.within_budget(own.work, required)
    if further and not texts[0].question and (teacher := _teacher(own, kept)):
        # Pairs need a layer, and so do some families that the user may have named.
        has_layer = bool(texts[0].text_pair or encoders)
        own = _with_student(own, teacher, has_layer, tokens + further, machine)
        # While labels arrive, each round would train it again.
        if found.examples and durations.total(own.work, [*kept, STUDENT]) <= durations.BUDGET:
            kept.append(STUDENT)
    return own._replace(seq_len=length, kept=kept)


def _from_names(
    found: Draft, name: str, own: dict[str, str], tokens: float, further: float, machine: Machine
) -> Comparison:
    """Start with a zero-shot model, and list those that follow once there are labels."""
    is_english = found.keys["language"] in ENGLISH
    small = sentence_encoder("minilm" if is_english else "multilingual")
    has_time = is_english and machine.model_seconds(further) <= durations.BUDGET * 0.8
    declared: Entries = {}
    work: dict[str, Work] = {}
    for stem, encoder in (own or (sentence_encoder("mpnet") if has_time else small)).items():
        cost = 1 if own else COSTS[stem]
        for method, size in {"zero-shot": further, "probe": tokens}.items():
            declared[model := f"{stem}-{method}"] = {"encoder": encoder, "method": method}
            work[model] = {model: machine.model_seconds(size * cost)}
    for stem, encoder in (own or small).items():
        keys = {"encoder": encoder, "method": "tuned-probe", "recipe": f"{name}-tuning"}
        declared[model := f"{stem}-tuned"], cost = keys, 1 if own else COSTS[stem]
        work[model] = {model: machine.model_seconds(tokens * cost, _IN_FOLDS["epochs"], FOLDS)}
    return Comparison(work, declared, {f"{name}-tuning": _IN_FOLDS}, FOLDS)


def _teacher(own: Comparison, kept: list[str]) -> str | None:
    """Return a kept model with a transformer: a probe, which is quick to ask, or else the last."""
    keys = {x: own.declared.get(x) or model_keys(x) for x in kept}
    usable = [x for x in kept if keys[x]["encoder"] != CHARACTERS]
    probes = [x for x in usable if keys[x].get("method") == "probe"]
    return next(iter(probes or usable[::-1]), None)


def _with_student(
    own: Comparison, teacher: str, has_layer: bool, tokens: float, machine: Machine
) -> Comparison:
    keys = {"method": "student", "teacher": teacher} | ({"depth": 1} if has_layer else {})
    is_cached = own.declared.get(teacher, {}).get("method") == "probe"
    seconds = machine.student_seconds(tokens, is_cached, has_layer, own.folds)
    work = own.work | {STUDENT: {STUDENT: seconds}}
    return own._replace(work=work, declared=own.declared | {STUDENT: keys})


def _of_texts(
    found: Draft, name: str, own: dict[str, str], tokens: float, machine: Machine
) -> Comparison:
    """Compare probes, which are quick, and a tuned model, where a whole text has one answer."""
    examples, folds = found.examples, folds_for(found)
    probed, tuned = (own, own) if own else _usual_encoders(found)
    tuning = {"method": "tuned-probe"}
    recipe = _IN_FOLDS if folds else {}
    if examples[0].text_pair and len(examples) >= PAIRS_TO_READ_JOINTLY:
        tuning, recipe = {}, {"epochs": 3, "batch_size": 32, "learning_rates": [3e-5]}
        tuned = own or _masked_lm(found)
    elif len(examples) > FEW_ROWS:
        recipe = {"epochs": 3, "batch_size": 32}
    recipes = {f"{name}-tuning": recipe} if recipe else {}
    tuning |= {"recipe": f"{name}-tuning"} if recipe else {}
    declared: Entries = {}
    work: dict[str, Work] = {}
    for ending, encoders, keys, epochs in [
        ("probe", probed, {"method": "probe"}, 0),
        ("tuned", tuned, tuning, recipe.get("epochs", 5)),
    ]:
        for stem, encoder in encoders.items():
            model, cost = f"{stem}-{ending}", 1 if own else COSTS.get(stem, 1)
            declared[model] = {"encoder": encoder, **keys}
            work[model] = {model: machine.model_seconds(tokens * cost, epochs, folds)}
    return Comparison(work, declared, recipes, folds)


def _of_tokens(
    found: Draft, name: str, own: dict[str, str], tokens: float, machine: Machine
) -> Comparison:
    """Compare models that mark places in a text."""
    kind, encoders = kinds.get(found.keys["kind"]), own or _masked_lm(found)
    few, some = len(found.examples) < FEW_ROWS, len(found.examples) < SOME_ROWS
    head: dict[str, Any] = {
        "epochs": 12 if few else 8,
        "batch_size": 8 if few else 32 if some else 64,
        "learning_rates": RACED_RATES,
        "search": "race",
    }
    work: dict[str, Work] = {}

    def raced(model: str, encoder: str | None, seeds: int) -> None:
        work[model] = {
            model: machine.race_seconds(tokens * head["epochs"], len(RACED_RATES), seeds)
        }
        work[model] |= {f"features of {encoder}": machine.model_seconds(tokens)} if encoder else {}

    if few and "crf" in kind.outputs:
        return _of_few_sentences(found, name, own, tokens, machine)
    if "crf" in kind.outputs:
        [family] = _masked_lm(found)
        usual = {"bilstm-crf": f"{family}-bilstm-crf"}
        if found.keys["language"] == "zh" and kind.has_spans:
            usual["targets"] = "best-zh-spans"
        declared, seeds = _taggers(usual, own), [0, 1, 2] if some else [0]
        raced("bilstm-crf", None, len(seeds))
        for model in declared or usual.values():
            raced(model, declared[model]["encoder"] if declared else family, len(seeds))
        return Comparison(work, declared, {name: head}, seeds=seeds, recipe=name)
    epochs, batch_size = 5 if few else 3, 8 if few else 16 if some else 32
    tuning = {"epochs": epochs, "batch_size": batch_size, "learning_rates": [3e-5]}
    declared, layers = {}, {"frozen": True, "context": "bilstm"}
    for stem, encoder in encoders.items():
        declared[f"{stem}-frozen"] = {"encoder": encoder, **layers, "recipe": f"{name}-head"}
        declared[f"{stem}-tuned"] = {"encoder": encoder, "recipe": f"{name}-tuning"}
        raced(f"{stem}-frozen", encoder, 1)
        work[f"{stem}-tuned"] = {f"{stem}-tuned": machine.model_seconds(tokens, epochs)}
    recipes = {f"{name}-head": head, f"{name}-tuning": tuning}
    return Comparison(work, declared, recipes)


def _of_few_sentences(
    found: Draft, name: str, own: dict[str, str], tokens: float, machine: Machine
) -> Comparison:
    """Put small layers on a frozen encoder, which few sentences could not tune."""
    language, folds = found.keys["language"], folds_for(found)
    encoders = own or ({"bert-cased": ENGLISH_BERT} if language in ENGLISH else _masked_lm(found))
    heads: Entries = {"bilstm-crf": {"context": "bilstm", "output": "crf"}}
    if kinds.get(found.keys["kind"]).has_spans:
        heads = {"spans": {"output": "spans"}}
        if language == "zh" and "target" in found.keys["columns"]:
            heads["targets"] = {"context": "bilstm", "output": "targets", "lookup": True}
    declared = {
        f"{stem}-{ending}": {"encoder": encoder, "frozen": True, **layers}
        for stem, encoder in encoders.items()
        for ending, layers in heads.items()
    }
    seconds = machine.model_seconds(tokens) + machine.head_seconds(
        tokens * _OF_FEW_SENTENCES["epochs"], folds
    )
    work = {model: {model: seconds} for model in declared}
    return Comparison(work, declared, {name: _OF_FEW_SENTENCES}, folds, recipe=name)


def folds_for(found: Draft) -> int | None:
    """Return the number of folds for a small file that has no splits of its own."""
    keys, examples = found.keys, found.examples
    if not keys.get("files") or "split" in found.task.columns or len(examples) > FEW_ROWS:
        return None
    sizes = dependence.groups_of(examples).sizes
    if found.unlabelled:  # Only with folds do the random rows of later sheets join the score.
        count = min(FOLDS, len(sizes) // FEWEST_GROUPS_PER_FOLD, len(examples) // (2 * max(sizes)))
        return count if count > 1 else None
    are_even = len(sizes) >= FEWEST_FOR_FOLDS and 2 * FOLDS * max(sizes) <= len(examples)
    return FOLDS if are_even else None


def _usual_encoders(found: Draft) -> tuple[dict[str, str], dict[str, str]]:
    """Return the encoder to probe and the one to tune, each by the stem of its models' names."""
    if found.keys["language"] not in ENGLISH:
        return _masked_lm(found), sentence_encoder("multilingual")
    classes = {name for example in found.examples for name in example.label_names}
    probed = "mpnet" if len(classes) >= MANY_CLASSES else "e5"
    return sentence_encoder(probed), sentence_encoder("minilm")


def sentence_encoder(stem: str) -> dict[str, str]:
    return {stem: model_keys(f"{stem}-probe", "few-shot")["encoder"]}


def _masked_lm(found: Draft) -> dict[str, str]:
    family = "bert" if found.keys["language"] == "zh" else "xlmr"
    return {family: model_keys(f"{family}-bilstm-crf")["encoder"]}


def _taggers(usual: dict[str, str], encoders: dict[str, str]) -> Entries:
    """Return the `usual` built-in models, by their names' endings, over each of these encoders."""
    not_copied = ("encoder", "title", "recipe")  # The table has a recipe of its own.
    return {
        f"{stem}-{ending}": {"encoder": encoder}
        | {key: value for key, value in model_keys(model).items() if key not in not_copied}
        for stem, encoder in encoders.items()
        for ending, model in usual.items()
    }
