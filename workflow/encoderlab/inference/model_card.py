"""Write the model card of an exported folder. It names no path of the machine that made it."""

from typing import TYPE_CHECKING, Any

import jinja2
import yaml

from encoderlab import kinds
from encoderlab.encoders import traits
from encoderlab.inference.model_location import ModelLocation
from encoderlab.kinds.base import Kind
from encoderlab.models.base import QUESTION, TOKENS, ModelConfig
from encoderlab.models.ensemble.config import EnsembleConfig
from encoderlab.models.network_config import NetworkConfig
from encoderlab.runs import results
from encoderlab.text.preparation import PREPARATION
from encoderlab.text.wording import escape_markdown

if TYPE_CHECKING:
    from encoderlab.inference.onnx_export.choosing import Comparison

_PIPELINE_ARGUMENTS = {
    "AutoModelForSequenceClassification": '"text-classification", FOLDER, truncation=True',
    "AutoModelForTokenClassification": '"ner", FOLDER, aggregation_strategy="simple"',
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("encoderlab.inference"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["markdown"] = escape_markdown


def render(
    found: ModelLocation,
    config: ModelConfig,
    auto_class: str | None,
    notes: list[str],
    onnx: "Comparison | None" = None,
) -> str:
    """Return the card as Markdown. `auto_class` is the class of transformers that loads it."""
    assert found.run
    selection = results.Selection.read(found.run / results.SELECTION)
    provenance = results.RunProvenance.read(found.run / results.PROVENANCE)
    seed = found.model.resolve().parent
    outcome, trial = next(
        pair for pair in provenance.chosen(selection) if seed.name == f"seed{pair[0].seed}"
    )
    reading, scores = provenance.settings["reading"], seed / results.SCORES
    kind = kinds.get(reading["kind"])
    front_matter = {"language": reading["language"], "tags": ["encoderlab"]}
    front_matter["library_name"] = "encoderlab" if onnx else _library(config, auto_class)
    front_matter["pipeline_tag"] = _pipeline_tag(config, kind)
    if trial.encoder and trial.encoder.hub:
        front_matter["base_model"] = trial.encoder.hub
    elif hubs := _member_encoders(config):
        front_matter["base_model"] = hubs
    settings = {"seed": outcome.seed, "learning_rate": outcome.learning_rate}
    settings |= {"best_epoch": outcome.best_epoch, "seq_len": reading["seq_len"]}
    settings |= {"first_tuned_on": provenance.settings.get("first")}
    settings |= {"members_first_tuned_on": provenance.settings.get("members_first") or None}
    settings |= provenance.settings.get("layers", {}) | provenance.settings.get("schedule", {})
    training: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    if selection.grid:
        training["dev_chose_among"] = {
            key: list(dict.fromkeys(score.settings[key] for score in selection.grid))
            for key in selection.settings
        }
    training.update(data_sha256=trial.data, encoderlab=trial.code.version, hardware=trial.hardware)
    arguments = _PIPELINE_ARGUMENTS.get(auto_class or "")
    if arguments and config.roles == TOKENS:
        arguments = '"token-classification", FOLDER, ignore_labels=[]'
    return _TEMPLATES.get_template("model_card.md.jinja").render(
        front_matter=yaml.safe_dump(front_matter),
        model=found.run.name.rpartition("-")[0],
        task=selection.trained_on or found.run.parent.name,
        tested_on=found.run.parent.name if selection.trained_on else None,
        config=config,
        auto_class=auto_class,
        pipeline_arguments=arguments,
        cleans=traits.read_json(found.model / PREPARATION).get("clean"),
        kind=kind,
        dev=outcome.dev,
        folds=0 if selection.trained_on else len(outcome.folds),
        has_learned_dev=bool(outcome.folds),
        test=results.Evaluation.read(scores) if scores.is_file() else None,
        training=yaml.safe_dump(training, sort_keys=False),
        notes=notes,
        onnx=onnx,
    )


def _library(config: ModelConfig, auto_class: str | None) -> str:
    """Return the library that loads the whole model, for which the Hub then shows an example."""
    if isinstance(config, NetworkConfig) and (config.probe or config.searches):
        return "sentence-transformers"
    has_head = auto_class in (*_PIPELINE_ARGUMENTS, "AutoModelForQuestionAnswering")
    return "transformers" if has_head else "encoderlab"


def _pipeline_tag(config: ModelConfig, kind: Kind) -> str:
    if kind.searches:
        return "sentence-similarity"
    if config.roles == QUESTION:
        return "question-answering"
    return "token-classification" if kind.token_level else "text-classification"


def _member_encoders(config: ModelConfig) -> list[str]:
    """Return the Hub names of the encoders behind an ensemble's members."""
    parts = config.parts if isinstance(config, EnsembleConfig) else []
    encoders = (part.checkpoint for part in parts if isinstance(part, NetworkConfig))
    return sorted({encoder.hub for encoder in encoders if encoder and encoder.hub})
