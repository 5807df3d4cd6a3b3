"""Write the lines of a config as YAML, and save them without overwriting a file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from encoderlab import outputs
from encoderlab.progress import say


def config_path(name: str, output: Path | None) -> Path | None:
    """Return the free path at which a config will be saved, or None if `output` is -."""
    if str(path := output or Path(f"{name}.yaml")) == "-":
        return None
    outputs.check(path)
    return path


def publish(lines: list[str], path: Path | None, remarks: Sequence[str] = ()) -> None:
    """Print a config and remarks on it, and save the config if there is a path."""
    print("\n".join(lines), flush=True)
    if remarks:
        say("\n".join(remarks))
    if path:
        with outputs.writing(path) as scratch:
            scratch.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="")


def key_line(key: str, value: Any, comment: str = "") -> str:
    line = f"    {key}: {flow(value)}"
    return f"{line}  # {comment}" if comment else line


def flow(value: Any) -> str:
    """Return a value as YAML that is valid after a key, and also inside brackets."""
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=sys.maxsize
    )
    if len(listed.splitlines()) > 1:  # only double quotes keep a line break on one line
        listed = yaml.safe_dump(
            [value], default_flow_style=True, default_style='"', width=sys.maxsize
        )
    return listed.removeprefix("[").removesuffix("]\n")
