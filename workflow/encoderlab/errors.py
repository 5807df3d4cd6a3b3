"""The one error that is shown to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something that the user can mend. The message names it and the remedy."""


def nearest(word: object, valid: Iterable[str]) -> str:
    """The closing sentence of a message about a mistyped word."""
    choices = sorted(valid)
    if close := get_close_matches(str(word).lower(), choices, n=1, cutoff=0.5):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "None is declared."


def excerpt(value: object) -> str:
    """A value from a user's file, short enough for a message."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."
