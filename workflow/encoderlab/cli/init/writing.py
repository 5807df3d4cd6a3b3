"""Write the lines of a config as YAML, and save them without overwriting a file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from encoderlab.errors import InputError
from encoderlab.files import write_lines
from encoderlab.progress import say


def publish(
    lines: list[str], name: str, output: Path | None, remarks: Sequence[str] = ()
) -> Path | None:
    """Print a config and remarks on it. Return where it is saved, or None if `output` is -."""
    path = output or Path(f"{name}.yaml")
    if str(path) != "-" and path.exists():
        raise InputError(f"{path} exists. Delete it, or name another file with -o.")
    print("\n".join(lines), flush=True)
    if remarks:
        say("\n".join(remarks))
    if str(path) == "-":
        return None
    write_lines(path, lines)
    return path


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
