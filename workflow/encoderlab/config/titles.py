"""Drop a built-in entry's title once a config has changed the thing that the title names."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from encoderlab.config import suites
from encoderlab.config.schema import Model
from encoderlab.home import HOME

_NAMED_KEYS = {  # by section, the keys that say which model or which data an entry is
    "models": Model.model_fields.keys() - {"title", "recipe", "hidden"},
    "tasks": {"kind", "dataset", "subset", "files", "train", "dev", "test", "columns"},
    "corpora": {"dataset", "subset", "files", "max_bytes"},
}


def without_stale_titles(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a merged config in which each entry that has outlived its title goes by its name."""
    shipped, result = suites.entries(config), dict(config)
    for section in _NAMED_KEYS:
        if not isinstance(entries := config.get(section), Mapping):
            continue
        known = shipped.get(section, {}) | _built_in()[section]
        result[section] = dict(entries)
        for name, entry in entries.items():
            original = known.get(name) or suites.borrowed(section, str(name))
            if original and isinstance(entry, Mapping) and is_stale(section, original, entry):
                result[section][name] = {**entry, "title": None}
    return result


def is_stale(section: str, built_in: Mapping[str, Any], entry: Mapping[str, Any]) -> bool:
    """Tell whether an entry has a built-in one's title, but is another model or other data."""
    return entry.get("title") == built_in.get("title") and any(
        _meant(key, entry) != _meant(key, built_in) for key in _NAMED_KEYS.get(section, ())
    )


def _meant(key: str, entry: Mapping[str, Any]) -> list[Any]:
    """Return a key's values. An encoder is the same one at any revision."""
    if not (value := entry.get(key)):
        return []
    if key == "encoder":
        return [str(value).partition("@")[0]]
    return value if isinstance(value, list) else [value]


@cache
def _built_in() -> dict[str, Any]:
    return dict(yaml.safe_load((HOME / "config.yaml").read_bytes()))
