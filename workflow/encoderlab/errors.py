"""Define the error that users see without a traceback, and helpers for wording messages."""

import errno
import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any, NamedTuple


class InputError(Exception):
    """The user can fix this error. Its message names the problem and the remedy."""


class Choice(NamedTuple):
    """A choice is one way to read a file."""

    meaning: str
    options: Mapping[str, Any]  # of a command, by their names in Python


class Undecided(InputError):
    """A file can be read in several ways. A command adds a line to run for each choice."""

    def __init__(self, problem: str, choices: Iterable[Choice] = ()) -> None:
        super().__init__(problem)
        self.choices = list(choices)


class Doubt(Undecided, ValueError):
    """A file's cells can be read in several ways. Its reader adds the file's name."""


def causes(error: BaseException | None) -> list[Exception]:
    """Return an error and the chain of its causes, since libraries wrap each other's errors."""
    chain: list[Exception] = []
    while isinstance(error, Exception) and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def explain(error: BaseException) -> str | None:
    """Return the message for an error that the user can fix, or None for a bug in encoderlab."""
    for cause in causes(error):  # torch, safetensors and tokenizers wrap a full disk's OSError
        if any(os.strerror(code) in str(cause) for code in (errno.ENOSPC, errno.EDQUOT)):
            return (
                f"The disk or your quota is full ({cause}). Make room, with "
                "`encoderlab prune` for instance, and run the same command to go on."
            )
    if is_out_of_memory(error):
        return (
            "The GPU's memory does not hold this model with a single text. Lower 'seq_lens' or "
            "'block', freeze the encoder or take a smaller one, or free the GPU of other programs."
        )
    if isinstance(error, ModuleNotFoundError) and not find_spec("torch"):
        return (
            f"This needs the package {error.name}, and this install is only for exports that were "
            "made with --onnx. Install that package, or all of encoderlab."
        )
    return str(error) if isinstance(error, InputError | OSError) else None


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether a GPU ran out of memory. MPS, cuBLAS and cuDNN raise a bare RuntimeError."""
    signs = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)


def first_line(error: object) -> str:
    """Return the first non-empty line of an error's message."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), repr(error))


def nearest(word: object, valid: Iterable[str]) -> str:
    """Return a sentence that suggests the closest valid word, or else lists all valid words."""
    choices = sorted(valid)
    if close := get_close_matches(str(word).lower(), choices, n=1, cutoff=0.5):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "None is declared."


def excerpt(value: object) -> str:
    """Return the repr of a value, shortened to fit in a message."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."
