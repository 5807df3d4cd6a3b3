"""Load suites: built-in catalogues that are read only when a config names them."""

from collections.abc import Iterator, Mapping
from typing import Any, get_origin

import yaml

from encoderlab.config.schema import Catalogue
from encoderlab.errors import InputError, nearest
from encoderlab.home import HOME

FOLDER = HOME / "suites"
_MAPPINGS = (x for x, own in Catalogue.model_fields.items() if get_origin(own.annotation) is dict)
SECTIONS = tuple(name for name in _MAPPINGS if name != "old_pretraining")  # those of entries
_NAMING_KEYS = {  # of a section's entries, each with the section in which it names others
    "models": {"of": "models", "recipe": "recipes", "encoder": "encoders"},
    "encoders": {"corpora": "corpora"},
}


def with_suites(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of the suites that a config names, with the config merged over them."""
    merged = overlaid(entries(config), config)
    merged = _with_borrowed(merged, "tables", [merged.get("default")])
    tables = merged["tables"].values() if isinstance(merged.get("tables"), Mapping) else []
    merged = _with_borrowed(merged, "models", [own for x in tables for own in _model_lists(x)])
    for section, keys in _NAMING_KEYS.items():
        for key, named in keys.items():
            own = merged[section].values() if isinstance(merged.get(section), Mapping) else []
            names = [entry.get(key) for entry in own if isinstance(entry, Mapping)]
            merged = _with_borrowed(merged, named, names)
    return merged


def _model_lists(table: Any) -> Iterator[Any]:
    """Yield a table's `models` and those under `per_task`. It has not been validated yet."""
    if isinstance(table, Mapping):
        yield table.get("models")
        per_task = table.get("per_task")
        for own in per_task.values() if isinstance(per_task, Mapping) else []:
            yield from _model_lists(own)


def _with_borrowed(config: dict[str, Any], section: str, lists: list[Any]) -> dict[str, Any]:
    """Add the entries that these lists name as SUITE.NAME, and no other entry of their suites."""
    names = (str(x) for own in lists for x in (own if isinstance(own, list | Mapping) else [own]))
    found = {name: entry for name in names if (entry := borrowed(section, name))}
    return overlaid({section: found}, config) if found else config


def borrowed(section: str, name: str) -> dict[str, Any] | None:
    """Return the entry that a name of the form SUITE.NAME stands for, if there is one."""
    suite, _, key = name.partition(".")
    if not (key and suite in shipped() and (entry := _read(suite).get(section, {}).get(key))):
        return None
    return _qualified(suite, entry, _NAMING_KEYS.get(section, {}))


def _qualified(suite: str, entry: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    """Return a suite's entry with SUITE.NAME for each of the suite's entries that it names."""
    declared = _read(suite)

    def full(name: Any, section: str) -> Any:
        if isinstance(name, list):
            return [full(own, section) for own in name]
        return f"{suite}.{name}" if name in declared.get(section, {}) else name

    return entry | {key: full(entry[key], section) for key, section in keys.items() if key in entry}


def entries(config: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the entries of the suites that a config names, by section."""
    found: dict[str, dict[str, Any]] = {}
    owners: dict[tuple[str, str], str] = {}
    for suite, sections in _loaded(config).items():
        for section, declared in sections.items():
            for name, entry in declared.items():
                owner = owners.setdefault((section, name), suite)
                if found.setdefault(section, {}).setdefault(name, entry) != entry:
                    raise InputError(
                        f"suites: '{owner}' and '{suite}' each have their own {section}.{name}. "
                        "Name only one of them."
                    )
    return found


def shipped() -> list[str]:
    """Return the names of the suites that ship with encoderlab."""
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def _loaded(config: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the sections of each suite that a config names, and of those that they name."""
    named = config.get("suites") or []
    loaded: dict[str, dict[str, Any]] = {}
    for suite in map(str, named if isinstance(named, list | tuple) else [named]):
        own = _read(suite)
        loaded |= _loaded(own) | {suite: {key: own[key] for key in SECTIONS if key in own}}
    return loaded


def _read(suite: str) -> dict[str, Any]:
    if suite not in shipped():
        raise InputError(
            f"suites: '{suite}' is not a suite that ships with encoderlab. "
            f"{nearest(suite, shipped())} Give a file of your own to --configfile."
        )
    path = FOLDER / f"{suite}.yaml"
    sections = dict(yaml.safe_load(path.read_bytes()) or {})
    if others := sorted(sections.keys() - {*SECTIONS, "suites"}):
        raise InputError(f"{path}: a suite only adds entries. Remove '{others[0]}'.")
    return sections


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge mappings recursively and replace other values, as Snakemake merges config files."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlaid(base[key], value) if both else value
    return merged
