"""model.json: all that is needed to build a saved model again, apart from its weights."""

import json
from pathlib import Path
from typing import Literal

from encoderlab.catalogue.entries import Layers, Precision
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.models.choices import Choices
from encoderlab.plan.model_jobs import DESCRIPTION, Checkpoint, Reading

FORMAT = 1


class TableShape(Record):
    entries: list[str]
    learned: int  # rows, that of the unknown entry included
    width: int


class Network(Record):
    format: int = FORMAT
    input: Literal["characters", "vectors", "transformer"]
    table: TableShape | None = None
    checkpoint: Checkpoint | None = None
    precision: Precision = "auto"
    reading: Reading
    layers: Layers
    labels: list[str] = []  # of spans
    choices: Choices | None = None


class Lookup(Record):
    format: int = FORMAT
    input: Literal["lookup"] = "lookup"
    language: str
    names: dict[str, str]  # the label of each


class Tfidf(Record):
    format: int = FORMAT
    input: Literal["tfidf"] = "tfidf"
    language: str
    choices: Choices
    terms: list[str]


def read(folder: Path) -> Network | Lookup | Tfidf:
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
        return Tfidf(**stored)
    return Lookup(**stored) if stored["input"] == "lookup" else Network(**stored)
