"""The method that trains a neural network over characters, word vectors or a transformer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from encoderlab.config import recipes, schema
from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, Catalogue, InputType, Model, Table
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Diverged, Method
from encoderlab.models.base import FittedModel
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings
from encoderlab.text.examples import Example
from encoderlab.text.segmenters import SEGMENTERS
from encoderlab.text.wording import counted


class Neural(Method):
    has_recipe = True

    def check(self, model: Model, catalogue: Catalogue) -> None:
        if not model.encoder:
            raise ValueError(
                "'encoder' is missing. Name a Hub model (org/name), a folder, "
                f"an entry of 'vectors' or 'encoders', or '{CHARACTERS}'"
            )
        if model.encoder == CHARACTERS:
            model.forbid({"frozen"}, "would leave the characters' vectors random")
        if model.context == "none":
            model.forbid({"hidden"}, "needs a 'context' layer")
        if model.pooling == "head":
            model.forbid({"frozen", "context"}, "cannot stand beside 'pooling: head'")
        if model.frozen:
            model.forbid({"first"}, "tunes the encoder, so it cannot stand beside 'frozen'")
        if model.output != "targets":
            model.forbid({"lookup"}, "needs 'output: targets'")
        given = {
            "segmenter": model.segmenter,
            "prompt": model.prompt,
            "first": model.first,
            "pooling: head": model.pooling == "head",
        }
        if catalogue.input_type(model) != "transformer" and any(given.values()):
            raise ValueError(f"'{next(filter(given.get, given))}' is for transformers. Remove it")

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        if (name := str(model.encoder)) == CHARACTERS:
            return "characters learned from the task, whatever the length"
        state = "frozen" if model.frozen else "tuned"
        if model.first:
            state += f" (on {catalogue.tasks[model.first].title or model.first} before other tasks)"
        if vectors := catalogue.vectors.get(name):
            corpora = _corpora(catalogue, vectors)
            return f"{vectors.dimensions}-dimensional word2vec from {corpora}, {state}"
        if model.segmenter:
            state += f", on {SEGMENTERS[model.segmenter].title}'s words"
        if own := catalogue.encoders.get(name):
            start = Path(own.base.partition("@")[0]).name if own.base else None
            start = start or f"{counted(own.layers, 'layer')} of width {own.width}"
            start = f"ModernBERT with {start}" if own.architecture == "modernbert" else start
            if not own.epochs:
                return f"{start} without {'more ' if own.base else ''}pretraining, {state}"
            epochs = counted(own.epochs, "epoch")
            return f"{start} pretrained here for {epochs} on {_corpora(catalogue, own)}, {state}"
        if (folder := Path(name).expanduser()).is_dir():
            return f"the local checkpoint {folder.name}, {state}"
        return f"{name.partition('@')[0]}, {state}"

    def recipe(self, model: Model, catalogue: Catalogue, table: Table) -> str | None:
        return self._schedule_in_words(model, catalogue, table)

    def _schedule_in_words(self, model: Model, catalogue: Catalogue, table: Table) -> str:
        values, rates, _ = self.grid(model, catalogue, table)
        epochs = counted(values["epochs"][-1], "epoch")
        if fewer := values["epochs"][:-1]:
            epochs = f"{', '.join(map(str, fewer))} or {epochs}"
        if any(values["patience"]):
            epochs = f"at most {epochs} ({_choice('patience', values['patience'])})"
        parts = [epochs, _choice("batch", values["batch_size"]), _choice("learning rate", rates)]
        others = [key for key in values if key not in ("epochs", "patience", "batch_size")]
        shown = [x for x in others if values[x][1:] or (x == "head_learning_rate" and values[x][0])]
        parts += [_choice(key.replace("_", " "), values[key]) for key in shown]
        if values["overflow"] == ["truncate"]:
            parts.append("text past the length cut off and its spans counted as missed")
        return ", ".join(parts)

    def fit(
        self, kind: Kind, train: Sequence[Example], dev: Sequence[Example], settings: TrialSettings
    ) -> FittedModel:
        """Train in one go. The pipeline's jobs also cache a frozen encoder's output, and resume."""
        from encoderlab.methods.network_training import train_network

        assert isinstance(settings, NetworkSettings)
        trained = train_network(settings, train, dev)
        if trained.outcome.diverged:
            raise Diverged(f"Training diverged at learning rate {settings.learning_rate:g}.")
        return trained.model

    def load(
        self, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        if stored["input"] not in get_args(InputType):
            return None
        from encoderlab.methods.network_training import untrained

        model = untrained(NetworkConfig.of(stored, folder, project), device=device)
        model.restore(folder)
        return model


def _choice(name: str, values: Sequence[object]) -> str:
    listed = ", ".join("none" if value is None else recipes.printed(value) for value in values)
    return f"{name} among {listed}" if values[1:] else f"{name} {listed}"


def _corpora(catalogue: Catalogue, entry: schema.Pretrained) -> str:
    return " and ".join(
        "the task's training text" if name == TASK_CORPUS else catalogue.corpora[name].title or name
        for name in entry.corpora
    )
