"""Find a failed job's message in its log, and shorten it for a caption."""

import os
import re
from pathlib import Path

LONGEST = 200  # characters
SILENT = "The job ended without a message, as happens when memory runs out or a node fails."

_PREFIX = "Error: "
_EXCEPTION = re.compile(r"[A-Za-z_][\w.]*(Error|Exception)\b")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ADDRESS = re.compile(r"\b\w+://[^\s'\")]*[^\s'\").,:]")
_ROOT = re.compile(r"(?<![\w./~-])(?:~|\.\.)?/(?=[^\s/])")
_FOLDERS = re.compile(r"(?:[^\s/'\"]*/(?=[^\s/'\"]))*")


def lines_of(log: Path) -> list[str]:
    """Return the lines of a job's log without colour codes, or none if it is missing."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return _COLOUR.sub("", text).splitlines()


def message_in(log: Path) -> str:
    """Return our own error in a job's log, or else the exception that ended it."""
    lines = lines_of(log)
    if errors := [line.removeprefix(_PREFIX) for line in lines if line.startswith(_PREFIX)]:
        return errors[-1]
    if lines and lines[-1].startswith("Stopped by a signal"):
        return "The job was stopped by a signal, as happens at a time limit."
    return next((line for line in reversed(lines) if _EXCEPTION.match(line)), SILENT)


def shortened(message: str) -> str:
    """Return the first sentence, with each absolute path reduced to its last name."""
    text = _first_sentence(_without_paths(_ADDRESS.sub("...", message)))
    return text if len(text) <= LONGEST else text[: LONGEST - 3].rsplit(" ", 1)[0] + "..."


def _without_paths(text: str) -> str:
    """Remove the folders of absolute paths. They may hold spaces, so the file system is asked."""
    start = 0
    while root := _ROOT.search(text, start):
        start = root.start()
        slashes = (at + 1 for at in range(root.end(), len(text) - 1) if text[at] == "/")
        end = max((at for at in slashes if os.path.isdir(text[start:at])), default=root.end())
        text = text[:start] + _FOLDERS.sub("", text[end:], count=1)
        start += 1
    return text


def _first_sentence(text: str) -> str:
    """Return the text up to its first full stop outside brackets."""
    depth = 0
    for at, character in enumerate(text):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth <= 0 and text[at : at + 2] == ". " and text[at - 1] != ".":
            return text[: at + 1]
    return text
