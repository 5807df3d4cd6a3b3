"""All methods that fit a network over an encoder share these keys, and train and load alike."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field, PositiveInt

from encoderlab.config import schema
from encoderlab.config.schema import (
    CHARACTERS,
    Catalogue,
    InputType,
    Layers,
    Overflow,
    SegmenterName,
    Table,
    Task,
    Text,
)
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse, Method, Misfit, Needs
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun
from encoderlab.models.base import DESCRIPTION, WEIGHTS, FittedModel
from encoderlab.models.network_config import NetworkConfig
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings
from encoderlab.text.examples import Prediction
from encoderlab.text.segmenters import SEGMENTERS
from encoderlab.text.wording import counted

_MAYBE_VIETNAMESE = ("vi", "vie", "und")


class NetworkMethod(Method):
    SAVED_FILES = (DESCRIPTION, WEIGHTS)

    encoder: Text | None = None
    """A Hub `org/name@revision`, a folder, an entry of `vectors` or `encoders`, or `characters`."""
    snapshot: PositiveInt | None = None
    """One of the `snapshots` of an entry of `encoders`, counted from 1, instead of its end."""
    segmenter: SegmenterName | None = None
    """What joins the syllables of a word, for a transformer of segmented Vietnamese."""
    prompt: str | None = None
    """What a transformer reads before each text, instead of a sentence encoder's own prefix."""
    document_prompt: str | None = None
    """For `retrieval`: the same before each document. `prompt` is then for queries."""
    max_seq_len: Annotated[int, Field(ge=4)] | None = None
    """For `retrieval`: the most tokens that this model reads, whatever the table's length."""

    @property
    @abstractmethod
    def layers(self) -> Layers: ...

    @property
    def needs(self) -> Needs:
        return Needs(self.encoder, snapshot=self.snapshot)

    def check(self, catalogue: Catalogue) -> None:
        own = catalogue.encoders.get(str(self.encoder))
        if self.snapshot and not own:
            raise ValueError("'snapshot' needs an entry of 'encoders' as the 'encoder'. Remove it")
        if own and (self.snapshot or 0) > own.snapshots:
            raise ValueError(
                f"encoders.{self.encoder} keeps {counted(own.snapshots, 'snapshot')}. Lower "
                "'snapshot', or raise its 'snapshots', which pretrains it again"
            )

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        if kind.token_level and self.prompt:
            yield "a 'prompt', which is for a whole text's answer", "without one"
        for key in [] if kind.searches else ["document_prompt", "max_seq_len"]:
            if getattr(self, key) is not None:
                yield f"'{key}', which is for retrieval", "without it"
        # A segmented task brings its own words, which such a model reads in any language.
        if self.segmenter and task.language not in _MAYBE_VIETNAMESE and not task.segmented:
            yield "a 'segmenter', which needs 'language: vi'", "with 'segmenter: null'"

    def own_keys(self) -> dict[str, Any]:
        """Leave out the keys that a trial's settings and its layers already hold."""
        held = {*NetworkMethod.model_fields, *Layers.model_fields}
        return {key: value for key, value in super().own_keys().items() if key not in held}

    def identity(self, kind: Kind) -> dict[str, Any]:
        return super().identity(kind) | {"layers": self.layers}

    def reading(self, table: Table, seq_len: int | None, overflow: Overflow) -> dict[str, Any]:
        own = super().reading(table, None if self.encoder == CHARACTERS else seq_len, overflow)
        return own | {"segmenter": self.segmenter, "prompt": self.prompt}

    def encoder_use(self, kind: Kind) -> EncoderUse:
        return EncoderUse(tuned=not self.layers.frozen, per_text=kind.pools(self.layers))

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        if (name := str(self.encoder)) == CHARACTERS:
            return "characters learned from the task, whatever the length"
        state = "frozen" if self.layers.frozen else "tuned"
        for first in filter(None, (run.task for run in self.needs.runs if not run.model)):
            state += f" (on {catalogue.tasks[first].title or first} before other tasks)"
        if vectors := catalogue.vectors.get(name):
            corpora = _corpora(catalogue, vectors)
            return f"{vectors.dimensions}-dimensional word2vec from {corpora}, {state}"
        if self.segmenter:
            state += f", on {SEGMENTERS[self.segmenter].title}'s words"
        if own := catalogue.encoders.get(name):
            start = Path(own.base.partition("@")[0]).name if own.base else None
            start = start or f"{counted(own.layers, 'layer')} of width {own.width}"
            start = f"ModernBERT with {start}" if own.architecture == "modernbert" else start
            if not own.epochs:
                return f"{start} without {'more ' if own.base else ''}pretraining, {state}"
            epochs = counted(own.epochs, "epoch")
            if self.snapshot:
                epochs = f"the first {self.snapshot / (own.snapshots + 1):.0%} of {epochs}"
            return f"{start} pretrained here for {epochs} on {_corpora(catalogue, own)}, {state}"
        if (folder := Path(name).expanduser()).is_dir():
            return f"the local checkpoint {folder.name}, {state}"
        return f"{name.partition('@')[0]}, {state}"

    def network_settings(
        self, kind: Kind, settings: TrialSettings, context: Context
    ) -> NetworkSettings:
        shared = {name: getattr(settings, name) for name in TrialSettings.model_fields}
        return NetworkSettings(**shared, layers=self.layers, probe=self.encoder_use(kind).probe)

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        from encoderlab.methods.network_training import train_network

        return train_network(self.network_settings(kind, settings, context), train, dev, context)

    def adopt(self, saved: Path, settings: TrialSettings, runs: Sequence[SavedRun]) -> None:
        """Follow an encoder's folder that has moved, and the language of a further test set."""
        config = NetworkConfig.read(saved / DESCRIPTION)
        if (adopted := config.adapted_to(settings.reading, settings.checkpoint)) != config:
            adopted.write(saved / DESCRIPTION)

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        return super().recorded(saved, runs) | {"layers": self.layers.model_dump()}

    @classmethod
    def load(
        cls, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        if stored["input"] not in get_args(InputType):
            return None
        if (config := NetworkConfig.of(stored, folder, project)).onnx:
            from encoderlab.runtime.dual_encoder import OnnxDualEncoder
            from encoderlab.runtime.network import OnnxNetwork

            return (OnnxDualEncoder if config.searches else OnnxNetwork)(config, folder, device)
        from encoderlab.methods.network_training import untrained

        model = untrained(config, device=device)
        model.restore(folder)
        return model

    def predict_saved(self, saved: Path, examples: Examples, context: Context) -> list[Prediction]:
        if not context.features:
            return super().predict_saved(saved, examples, context)
        from encoderlab.methods.network_training import predict_from_features

        return predict_from_features(saved, examples, context.features[0])


def _corpora(catalogue: Catalogue, entry: schema.Pretrained) -> str:
    weights, described = entry.corpora if isinstance(entry.corpora, dict) else {}, []
    for name in entry.corpora:
        corpus = catalogue.corpora.get(name)
        notes = ["cleaned"] if corpus and corpus.clean else []
        notes += [f"{weights[name] / sum(weights.values()):.0%}"] if len(weights) > 1 else []
        title = corpus.title or name if corpus else "the task's training text"
        described.append(f"{title} ({', '.join(notes)})" if notes else title)
    return " and ".join(described)
