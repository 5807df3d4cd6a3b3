"""The model card of an exported folder. It names no path of the machine that made it."""

from collections.abc import Iterator

import yaml

from encoderlab import kinds
from encoderlab.checkpoints import traits
from encoderlab.inference.model_location import ModelLocation
from encoderlab.models.base import ModelConfig
from encoderlab.models.network_config import NetworkConfig
from encoderlab.runs.results import (
    PROVENANCE,
    SCORES,
    SELECTION,
    Evaluation,
    RunProvenance,
    Selection,
)
from encoderlab.text.preparation import PREPARATION
from encoderlab.text.wording import escape_markdown as escape

_PLAIN_USE = {
    "AutoModelForSequenceClassification": '"text-classification", FOLDER, truncation=True',
    "AutoModelForTokenClassification": '"ner", FOLDER, aggregation_strategy="simple"',
}


def lines(
    found: ModelLocation, described: ModelConfig, auto_class: str | None, notes: list[str]
) -> Iterator[str]:
    assert found.run
    selection = Selection.read(found.run / SELECTION)
    provenance = RunProvenance.read(found.run / PROVENANCE)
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
    yield escape(described.summary())
    yield from _use(described, auto_class)
    if auto_class and traits.read_json(found.model / PREPARATION).get("clean"):
        yield "\nencoderlab removes markup, links and boilerplate first. transformers does not."
    scores = seed / SCORES
    test = Evaluation.read(scores) if scores.is_file() else None
    yield from [
        "",
        "## Scores",
        "",
        f"| Metric{kinds.get(reading['kind']).score_unit} | Dev | Test |",
        "| --- | ---: | ---: |",
    ]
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


def _use(described: ModelConfig, auto_class: str | None) -> Iterator[str]:
    item = '("A text.", "Its pair.")' if described.takes_pairs else '"A text."'
    yield from ["", "## Use", "", "With encoderlab installed, and no network:", "", "```python"]
    yield from ["import encoderlab", "", f"encoderlab.load(FOLDER).predict([{item}])", "```"]
    if described.text_format()[1]:
        yield "\nIt was trained on word-segmented text (Hà_Nội). Pass texts in that form."
    if auto_class and isinstance(described, NetworkConfig):
        yield from _use_in_transformers(described, auto_class)


def _use_in_transformers(described: NetworkConfig, auto_class: str) -> Iterator[str]:
    choices, conventions, reading = described.choices, described.conventions, described.reading
    if auto_class not in _PLAIN_USE:
        yield f"\n`transformers.{auto_class}` loads its encoder. The layers above need encoderlab."
    elif choices and choices.aspects:
        yield (
            f"\n`transformers.{auto_class}` loads it too. Its outputs are named ASPECT#option. "
            "For each aspect, take the highest option that is not `unused`."
        )
    else:
        yield from [f"\n`transformers.{auto_class}` loads it too:\n", "```python"]
        yield from ["import transformers", "", f"transformers.pipeline({_PLAIN_USE[auto_class]})"]
        yield "```"
        if reading.whole_text:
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
    if reading.segmenter:
        yield "\nGive transformers the texts with the syllables of each word joined by `_`."
    elif reading.segmented:
        yield "\nGive transformers the texts with spaces in place of `_`."
