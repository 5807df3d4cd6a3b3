"""These settings and functions serve every kind of task when it reads a file's cells."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from encoderlab import files
from encoderlab.config.schema import FILE_KEYS, FileKeys, Offsets, Percent, Task
from encoderlab.data.cells import parsing
from encoderlab.data.cleaning import CleaningSettings
from encoderlab.errors import Choice, Undecided
from encoderlab.io.tokens import Characters
from encoderlab.text.examples import Span
from encoderlab.text.units import UNSPACED_LANGUAGES

MAX_PROBLEMS_SHOWN = 50


class ReadingSettings(CleaningSettings, FileKeys):
    """A task's keys that decide how its files become rows."""

    language: str
    kind: str = "spans"
    columns: dict[str, str] = {}
    label_columns: list[str] | None = None
    text_only: bool = False
    separator: str | list[str] | None = None
    offsets: list[Offsets] | None = None
    may_be_utf16: bool = False  # The file at hand comes from a tool that counts UTF-16 units.
    decimal: Literal[".", ","] | None = None
    percent: Percent | None = None
    overlaps: Literal["refuse", "longest"] = "refuse"
    tag_names: list[tuple[str, str]] = []  # in order, since a tag may be its place in the list

    @classmethod
    def of(cls, task: Task, token_level: bool, **others: Any) -> Self:
        same = ReadingSettings.model_fields.keys() - {"boilerplate"}
        return cls(
            **task.model_dump(include=same),
            text_only=bool(task.names),
            crawl=task.clean,
            boilerplate=task.boilerplate or [],
            tag_names=list(task.labels.items()) if task.labels and token_level else [],
            **others,
        )

    @property
    def file_settings(self) -> dict[str, Any]:
        return self.model_dump(include={"language", *FILE_KEYS})


def refusal(
    problems: list[str], full_list: Path | None = None, choices: Iterable[Choice] = ()
) -> Undecided:
    """Return the error that lists the first bad rows. All are written to any `full_list`."""
    if (more := len(problems) - MAX_PROBLEMS_SHOWN) <= 0:
        return Undecided("\n".join(problems), choices)
    closing = f"And {more:,} more."
    if full_list:
        files.write_lines(full_list, (p.encode(errors="replace").decode() for p in problems))
        closing += f" All are listed in {full_list}."
    return Undecided("\n".join([*problems[:MAX_PROBLEMS_SHOWN], closing]), choices)


def read_input(values: dict[str, Any], language: str) -> dict[str, Any]:
    """Return a row's text and any second text or question, from the cell of each role."""
    if "tokens" in values:
        tokens = parsing.words(values["tokens"], "tokens")
        row = {"text": parsing.string(token_separator(values, language).join(tokens), "text")}
    elif "question" in values:
        row = {"text": _joined(values.get("text", values.get("context")), "text", language)}
    else:
        text, pair = (parsing.string(values.get(role), role) for role in ("text", "text_pair"))
        return {"text": text, "text_pair": pair or None}
    if "question" in values:
        row["question"] = _joined(values["question"], "question", language).strip()
    return row


def read_tagged_spans(values: dict[str, Any], language: str) -> list[Span]:
    """Return the spans that a row's tags mark in the text that `read_input` returns."""
    tokens, tags = (parsing.words(values[role], role) for role in ("tokens", "tags"))
    return parsing.spans_from_tags(tokens, tags, token_separator(values, language))


def _joined(cell: Any, role: str, language: str) -> str:
    """Return a text, which may be given as a list of tokens."""
    if parsing.is_list(cell):
        cell = token_separator({"tokens": cell}, language).join(parsing.words(cell, "tokens"))
    return parsing.string(cell, role)


def token_separator(values: dict[str, Any], language: str) -> str:
    is_unspaced = language in UNSPACED_LANGUAGES or isinstance(values["tokens"], Characters)
    return "" if is_unspaced else " "
