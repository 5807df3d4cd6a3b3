"""Edit a text with regular expressions, and map offsets in the result back to the original."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple


class _Edit(NamedTuple):
    start: int  # offsets of the replacement, in the text after the edit
    end: int
    old_start: int  # offsets of the match, in the text before the edit
    old_end: int


class EditedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._rounds: list[list[_Edit]] = []

    def replace(self, pattern: Any, replacement: str | Callable[[Any], str]) -> None:
        """Replace each match of a compiled pattern by a plain string, or by a function's result."""
        edits: list[_Edit] = []

        def noted(found: Any) -> str:
            new = replacement if isinstance(replacement, str) else replacement(found)
            if new != found[0]:
                start = found.start() + (edits[-1].end - edits[-1].old_end if edits else 0)
                edits.append(_Edit(start, start + len(new), *found.span()))
            return new

        self.text = pattern.sub(noted, self.text)
        if edits:
            self._rounds.append(edits)

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Return the smallest range of the original text that became this non-empty range."""
        for edits in reversed(self._rounds):
            if before := bisect_right(edits, start, key=lambda edit: edit.start):
                edit = edits[before - 1]
                start = edit.old_start if start < edit.end else start - edit.end + edit.old_end
            if before := bisect_left(edits, end, key=lambda edit: edit.start):
                edit = edits[before - 1]
                end = edit.old_end + max(0, end - edit.end)
        return start, end
