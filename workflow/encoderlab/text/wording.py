"""These functions word and escape captions, messages and model cards."""

import re

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_ACTIVE = re.compile(r"[\\`*_\[\]|~$]|^[#+=-]|(?<=^\d)[.)]")


def agreeing(count: int, singular: str, plural: str) -> str:
    """Return the form of a word that goes with `count`."""
    return singular if count == 1 else plural


def counted(count: int, noun: str) -> str:
    return f"{count} {agreeing(count, noun, noun + 's')}"


def escape_markdown(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", " ".join(text.split())).translate(_ENTITIES)
