"""The model card of an exported folder. It names no path of the machine that made it."""

from collections.abc import Iterator

import yaml

from encoderlab.checkpoints import traits
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.inference.model_location import ModelLocation
from encoderlab.models.configs import LookupConfig, ModelConfig, NetworkConfig, TfidfConfig
from encoderlab.pipeline.stages.model_jobs import Evaluate, Select
from encoderlab.report.markdown import escape
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.results import Evaluation, RunProvenance, Selection
from encoderlab.text.preparation import PREPARATION

_PLAIN_USE = {
    "AutoModelForSequenceClassification": '"text-classification", FOLDER, truncation=True',
    "AutoModelForTokenClassification": '"ner", FOLDER, aggregation_strategy="simple"',
}


def lines(
    found: ModelLocation, described: ModelConfig, auto_class: str | None, notes: list[str]
) -> Iterator[str]:
    assert found.run
    selection = Selection.read(found.run / Select.OUTPUTS[0])
    provenance = RunProvenance.read(found.run / Select.OUTPUTS[1])
    seed = found.model.resolve().parent
    outcome, trial = next(
        pair for pair in provenance.chosen(selection) if seed.name == f"seed{pair[0].seed}"
    )
    reading, hub = provenance.settings["reading"], trial.encoder and trial.encoder.hub
    front = {"language": reading["language"], "tags": ["encoderlab"]}
    front |= {"base_model": hub} if hub else {}
    yield from ["---", yaml.safe_dump(front).strip(), "---", ""]
    yield f"# {escape(found.run.name.rpartition('-')[0])} for {escape(found.run.parent.name)}"
    yield ""
    yield f"{_what(described, trial)} Its answers: {escape(', '.join(_labels(described)))}."
    yield from _use(described, auto_class)
    if auto_class and traits.settings(found.model / PREPARATION).get("clean"):
        yield "\nencoderlab removes markup, links and boilerplate first. transformers does not."
    scores = seed / Evaluate.OUTPUTS[0]
    test = Evaluation.read(scores) if scores.is_file() else None
    yield from ["", "## Scores", "", "| Metric (%) | Dev | Test |", "| --- | ---: | ---: |"]
    for metric, value in outcome.dev.items():
        tested = f"{test.scores[metric]:.2f}" if test and metric in test.scores else "–"
        yield f"| `{metric}` | {value:.2f} | {tested} |"
    yield ""
    yield "Dev chose this model, so its dev scores flatter it. " + (
        f"The test split has {test.examples:,} examples." if test else "It has not been tested."
    )
    settings = {"seed": outcome.seed, "learning_rate": outcome.learning_rate}
    settings |= {"best_epoch": outcome.best_epoch, "seq_len": reading["seq_len"]}
    settings |= provenance.settings.get("layers", {}) | provenance.settings.get("schedule", {})
    about = {key: value for key, value in settings.items() if value is not None}
    record = {
        "data_sha256": trial.data,
        "encoderlab": trial.code.version,
        "hardware": trial.hardware,
    }
    yield from [
        "",
        "## Training",
        "",
        "```yaml",
        yaml.safe_dump(about | record, sort_keys=False) + "```",
    ]
    yield from ["", "## Limits", ""]
    yield "- It was scored only on texts like those that it learned from."
    yield "- A confidence is the model's own estimate, and is often too high."
    yield "- The terms of its training data, and of any encoder that it starts from, apply to it."
    yield from (f"- {note}" for note in notes)


def _what(described: ModelConfig, trial: Provenance) -> str:
    if isinstance(described, LookupConfig):
        return "Marks every mention of a string that was a span in training."
    if isinstance(described, TfidfConfig):
        return "A linear SVM over TF-IDF."
    layers, encoder = described.layers, trial.encoder
    source = {"characters": "Learned characters", "vectors": "Word vectors"}.get(described.input)
    if not source:
        hub = encoder and encoder.hub and f"{escape(encoder.hub)} at {encoder.revision}"
        source = f"{hub or 'A local encoder'}, {'frozen' if layers.frozen else 'tuned'},"
    context = f"a `{layers.context}` layer and " * (layers.context != "none")
    return f"{source} under {context}a `{layers.output}` output."


def _labels(described: ModelConfig) -> list[str]:
    if isinstance(described, LookupConfig):
        return sorted(set(described.names.values()))
    if choices := described.choices:
        return choices.labels or list(choices.aspects)
    return described.labels if isinstance(described, NetworkConfig) else []


def _use(described: ModelConfig, auto_class: str | None) -> Iterator[str]:
    choices = None if isinstance(described, LookupConfig) else described.choices
    item = '("A text.", "Its pair.")' if choices and choices.pairs else '"A text."'
    yield from ["", "## Use", "", "With encoderlab installed, and no network:", "", "```python"]
    yield from ["import encoderlab", "", f"encoderlab.load(FOLDER).predict([{item}])", "```"]
    if described.segmented:
        yield "\nIt was trained on word-segmented text (Hà_Nội). Pass texts in that form."
    conventions = described.conventions if isinstance(described, NetworkConfig) else Conventions()
    if auto_class and auto_class not in _PLAIN_USE:
        yield f"\n`transformers.{auto_class}` loads its encoder. The layers above need encoderlab."
    elif auto_class and choices and choices.aspects:
        yield (
            f"\n`transformers.{auto_class}` loads it too. Its outputs are named ASPECT#option. "
            "For each aspect, take the highest option that is not `unused`."
        )
    elif auto_class:
        yield from [f"\n`transformers.{auto_class}` loads it too:\n", "```python"]
        yield from ["import transformers", "", f"transformers.pipeline({_PLAIN_USE[auto_class]})"]
        yield "```"
        if isinstance(described, NetworkConfig) and described.reading.whole_text:
            yield "\nThat reads only the start of a long text. encoderlab reads all of it."
        if not choices:
            yield (
                "\nThat tags tokens one by one, so its spans can differ. encoderlab reads only the "
                f"{'last' if conventions.decoder else 'first'} token of a word, keeps tags valid, "
                "and takes texts of any length."
            )
    if conventions.sentence:
        yield "\n`SentenceTransformer(FOLDER)` gives the vector that it reads of a short text."
    if conventions.prompt:
        yield f'\nGive transformers each text after the prompt "{escape(conventions.prompt)}".'
    if (
        auto_class
        and isinstance(described, NetworkConfig)
        and (described.segmented or described.reading.segmenter)
    ):
        form = (
            "with the syllables of each word joined by `_`"
            if described.reading.segmenter
            else "with spaces in place of `_`"
        )
        yield f"\nGive transformers the texts {form}."
