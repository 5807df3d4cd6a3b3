"""model.json: all that is needed to build a saved model again, apart from its weights."""

import json
from pathlib import Path
from typing import Literal

from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.schema import Layers, Precision
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.models.label_set import LabelSet
from encoderlab.pipeline.stages.model_jobs import DESCRIPTION, Checkpoint, InputSettings

FORMAT = 4


class EmbeddingShape(Record):
    entries: list[str]
    learned: int  # rows, that of the unknown entry included
    width: int


class GazetteerEntry(Record):
    units: list[str]
    texts: int  # that mention it
    hits: dict[str, int]  # texts in which it is a target, by label


class TargetStatistics(Record):
    """Of the training split."""

    longest: int  # in units
    sizes: list[int]  # texts with no target, with one, and with several
    names: list[GazetteerEntry] = []  # in the order of their keys


class NetworkConfig(Record):
    format: int = FORMAT
    input: Literal["characters", "vectors", "transformer"]
    table: EmbeddingShape | None = None
    checkpoint: Checkpoint | None = None
    conventions: Conventions = Conventions()
    precision: Precision = "auto"
    reading: InputSettings
    layers: Layers
    labels: list[str] = []  # of spans
    targets: TargetStatistics | None = None
    choices: LabelSet | None = None
    own_head: bool = False  # the encoder classifies as it does in transformers
    bundled: bool = False  # exported: the encoder lies beside this file, with any tuned weights

    @property
    def language(self) -> str:
        return self.reading.language

    @property
    def segmented(self) -> bool:
        return self.reading.segmented


class LookupConfig(Record):
    format: int = FORMAT
    input: Literal["lookup"] = "lookup"
    language: str
    segmented: bool = False
    names: dict[str, str]  # the label of each
    shares: dict[str, float] = {}  # of each name's mentions in training, those that were right
    empty: float = 0.5  # of the dev texts without a name, those without a span


class TfidfConfig(Record):
    format: int = FORMAT
    input: Literal["tfidf"] = "tfidf"
    language: str
    segmented: bool = False
    choices: LabelSet
    terms: list[str]
    least_texts: int = 1  # that each term occurs in, of those in training
    sharpness: float = 1  # turns margins into logits


ModelConfig = NetworkConfig | LookupConfig | TfidfConfig


def read(folder: Path) -> ModelConfig:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise InputError(f"There is no {path}. Delete its run's folder and build the table again.")
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        raise InputError(
            f"{path} has format {stored['format']}, and this encoderlab reads up to {FORMAT}. "
            "Upgrade encoderlab."
        )
    if stored["input"] == "tfidf":
        return TfidfConfig(**stored)
    if stored["input"] == "lookup":
        return LookupConfig(**stored)
    if stored["format"] == 1 and not stored["layers"]["frozen"]:
        stored["precision"] = "fp32"  # in which it was tested
    if stored.get("bundled"):
        stored["checkpoint"]["folder"] = folder
    return NetworkConfig(**stored)
