"""Tell users which built-in entries their config overrides, since that may be unintended."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from encoderlab.config import suites, titles

_LONGEST_VALUE = 100  # characters


def override_notice(given: Mapping[str, Any], catalogue: Path | None) -> str:
    """Return a message that lists each overridden built-in entry and the keys that it inherits.

    `catalogue` is the file that the settings are merged into, if there is one.
    """
    built_in = yaml.safe_load(catalogue.read_bytes()) if catalogue else {}
    shipped = suites.entries({**built_in, **given})
    lines = []
    for section in suites.SECTIONS:
        known = shipped.get(section, {}) | (built_in.get(section) or {})
        if isinstance(entries := given.get(section), Mapping):
            for name, entry in entries.items():
                if isinstance(known.get(name), Mapping) and entry != known[name]:
                    change = _describe_change(section, known[name], entry)
                    lines.append(f"  {section}.{name} {change}.")
    if not lines:
        return ""
    remedy = "To inherit nothing, give your entry another name. To drop one key, set it to null."
    return "\n".join(["Your config changes built-in entries:", *lines, remedy])


def _describe_change(section: str, built_in: Mapping[str, Any], entry: Any) -> str:
    if not isinstance(entry, Mapping):
        return "is removed"
    if titles.is_stale(section, built_in, suites.overlaid(built_in, entry)):
        built_in = {key: value for key, value in built_in.items() if key != "title"}
    inherited = ", ".join(
        f"{key}: {_short_yaml(value)}" for key, value in _inherited(built_in, entry)
    )
    own = ", ".join(map(str, entry)) or "no key"
    return f"sets {own}, and inherits {inherited or 'nothing'}"


def _inherited(built_in: Mapping[str, Any], entry: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in built_in.items():
        if key not in entry:
            yield key, value
        elif isinstance(value, Mapping) and isinstance(entry[key], Mapping):
            yield from ((f"{key}.{inner}", kept) for inner, kept in _inherited(value, entry[key]))


def _short_yaml(value: Any) -> str:
    listed = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False)
    text = " ".join(listed.split())[1:-1]
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."
