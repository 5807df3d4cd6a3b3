"""Look up the built-in entries, and give a user's task and encoders names that are not taken."""

import os
import unicodedata
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from encoderlab.config.schema import Catalogue
from encoderlab.downloads import hub_models
from encoderlab.errors import InputError
from encoderlab.files import slug
from encoderlab.home import HOME
from encoderlab.io.data_file import split_member
from encoderlab.methods.catalogue import load_catalogue

_ENDINGS = (
    "",
    "-frozen",
    "-probe",
    "-tuned",
    "-bilstm-crf",
    "-targets",
    "-spans",
    "-zero-shot",
)  # of drafted models


@cache
def built_in(*suites: str) -> Catalogue:
    """Return the catalogue that ships with encoderlab, with the entries of these suites."""
    return load_catalogue(
        yaml.safe_load((HOME / "config.yaml").read_bytes()) | {"suites": [*suites]}
    )


def model_keys(name: str, *suites: str) -> dict[str, Any]:
    """Return the keys that a built-in model sets, such as its `encoder`."""
    return built_in(*suites).models[name].model_dump(exclude_defaults=True)


def named_encoders(encoders: list[str], *suites: str) -> dict[str, str]:
    """Return each encoder under a short name with which no built-in model's name clashes."""
    named: dict[str, str] = {}
    taken = set(built_in(*suites).models)
    for encoder in dict.fromkeys(encoders):
        try:
            checkpoint = hub_models.named(encoder)
        except InputError as error:
            raise InputError(f"--encoder: {error}") from None
        stem = slug(Path(os.path.abspath(str(checkpoint))).name)
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if taken.isdisjoint(name + end for end in _ENDINGS))
        taken.update(name + end for end in _ENDINGS)
        named[name] = encoder
    return named


def task_name(paths: list[str]) -> str:
    """Name the task after its file, or the folder of several files, avoiding built-in names."""
    files = {split_member(path)[0] for path in paths}
    first = Path(min(files, default="")).absolute()
    stem = first.name if first.is_dir() else Path(first.name.removesuffix(".gz")).stem
    stem = first.parent.name if len(files) > 1 else stem
    name = slug(unicodedata.normalize("NFC", stem)).lstrip("-") or "mine"
    is_taken = name in {*built_in().tasks, *built_in().tables, *built_in().recipes}
    return f"my-{name}" if is_taken else name
