"""Detect a file's text column, its answer column, its kind of task and its language."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import regex

from encoderlab.data import parsing
from encoderlab.data.labelling import normalise_label
from encoderlab.errors import InputError, nearest
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import listed, plain
from encoderlab.io.survey import Survey
from encoderlab.text.tags import TAG

KINDS: dict[str, str] = {
    "spans": "spans",
    "tags": "spans",
    "aspects": "aspects",
    "target": "spans",
    "label": "classification",
}
MOST_LABELS = 100
LEAST_MENTIONED = 0.3  # of a column's filled cells, for it to hold targets
_SEPARATORS = [*parsing.USUAL_SEPARATORS, "\n"]
_NO_PROSE = re.compile(r"""https?://|\[\s*[\[{"']|\{|[0-9a-fA-F-]{16,}$|[\d\s:/.-]+$""")
# The first script with this share of the letters decides.
_SCRIPTS = [
    ("ja", r"[\p{Hiragana}\p{Katakana}]", 0.1),
    ("ko", r"\p{Hangul}", 0.2),
    ("zh", r"\p{Han}", 0.2),
    ("th", r"\p{Thai}", 0.2),
    ("lo", r"\p{Lao}", 0.2),
    ("km", r"\p{Khmer}", 0.2),
    ("my", r"\p{Myanmar}", 0.2),
    ("vi", "[ơưđ\u1ea1-\u1ef9]", 0.02),
]
_LATIN = regex.compile(r"\p{Latin}")
_ENGLISH = {"the", "and", "was", "is", "of", "to", "it", "very", "with", "this"}


class DetectedColumns(NamedTuple):
    columns: dict[str, str]  # by role
    separators: list[str]
    others: dict[str, str]  # the role that other columns could have had

    @property
    def answer(self) -> str:
        return next(role for role in KINDS if role in self.columns)


def text_columns(found: Survey, given: Mapping[str, str]) -> dict[str, str]:
    """Return the columns of the text by role, with those that the user has `given`."""
    columns = {role: column(found, name) for role, name in given.items()}
    if "text" not in columns and (tokens := found.named("tokens")) and found.named("tags"):
        return columns | {"tokens": tokens}
    if "text" not in columns:
        prose = {n: _prose(v) for n, v in found.columns.items() if n not in columns.values()}
        usual = [name for name in map(found.find, NAMES["text"]) if name in prose]
        # 评价 may hold the review, or a verdict of two characters.
        longest = max(prose.values(), default=0)
        fit = [n for n in usual if n and (plain(n) == "text" or 2 * prose[n] >= longest)]
        if not (fit or any(prose.values())):
            raise InputError(f"{found.file} has no column of text; it has {listed(found.columns)}.")
        columns["text"] = fit[0] if fit else max(prose, key=prose.__getitem__)
    pair = found.named("text_pair")
    return ({"text_pair": pair} if pair else {}) | columns


def guess(found: Survey, given: Mapping[str, str]) -> DetectedColumns | None:
    """Return the columns of the text and of the answers, or None if none holds answers."""
    columns = text_columns(found, given)
    if "tokens" in columns and not KINDS.keys() & columns.keys():
        return DetectedColumns(columns | {"tags": str(found.named("tags"))}, [], {})
    if "tokens" in columns:
        columns["text"] = columns.pop("tokens")
    texts = strings(found.columns[columns["text"]])
    free = {name: values for name, values in found.columns.items() if name not in columns.values()}
    roles = {name: role for name, values in free.items() if (role := _role(name, values, texts))}
    if not KINDS.keys() & columns.keys():
        if not roles:
            return None
        name = _likeliest(found, roles)
        columns[roles.pop(name)] = name
    if "label" not in columns:
        columns.pop("text_pair", None)
    targets = found.columns[columns["target"]] if "target" in columns else []
    return DetectedColumns(columns, separators(targets, texts) if targets else [], roles)


def column(found: Survey, name: str) -> str:
    if typed := found.find(name):
        return typed
    raise InputError(f"{found.file} has no column '{name}'. {nearest(name, found.columns)}")


def strings(values: list[Any]) -> list[str]:
    return [" ".join(map(str, v)) if isinstance(v, list) else str(v or "") for v in values]


def language(texts: list[str]) -> str:
    """Return the texts' language code, or `und`. Only how words are split depends on it."""
    sample = normalise_label(" ".join(text[:200] for text in texts))
    letters = len(regex.findall(r"\p{L}", sample))
    for code, script, share in _SCRIPTS:
        if len(regex.findall(script, sample)) > share * letters:
            return code
    words = sample.split()
    return "en" if sum(word in _ENGLISH for word in words) > 0.05 * len(words) else "und"


def separators(targets: list[Any], texts: list[str]) -> list[str]:
    """Return the separators that split a target cell into names that occur in its text."""
    signs: set[str] = set()
    for cell, text in zip(targets, map(normalise_label, texts), strict=True):
        if isinstance(cell, str) and not _mentioned(cell, text, []):
            own = [sign for sign in _SEPARATORS if sign in cell]
            signs.update(own if _mentioned(cell, text, own) else [])
    return [sign for sign in _SEPARATORS if sign in signs]


def holds(role: str, values: list[Any], texts: list[str]) -> bool:
    """Tell whether most filled cells can be read as spans, tags or aspects."""
    readers: dict[str, Callable[[Any, str], Any]] = {
        "spans": lambda value, text: parsing.spans(value, text, may_overlap=True),
        "aspects": lambda value, _: parsing.aspects(value),
        "tags": lambda value, _: all(map(TAG.fullmatch, parsing.words(value, "tags"))),
    }
    filled = [pair for pair in zip(values, texts, strict=True) if pair[0] and pair[0] != "[]"]
    good = 0
    for value, text in filled:
        with suppress(ValueError):
            good += bool(readers[role](value, text))
    return good > len(filled) / 2


def _prose(values: list[Any]) -> float:
    return fmean(len(v) if isinstance(v, str) and not _NO_PROSE.match(v) else 0 for v in values)


def _mentioned(cell: Any, text: str, signs: list[str]) -> bool:
    with suppress(ValueError):
        names = map(normalise_label, parsing.targets(cell, signs))
        return any(name != text and not name.isdigit() and _within(text, name) for name in names)
    return False


def _within(text: str, name: str) -> bool:
    """Tell whether a name is in a text, other than as a part of a longer Latin word."""
    parts = text.split(name)
    return any(not _LATIN.search(left[-1:] + right[:1]) for left, right in pairwise(parts))


def _role(name: str, values: list[Any], texts: list[str]) -> str | None:
    for role in ("spans", "aspects"):
        if holds(role, values, texts):
            return role
    filled = [(v, text) for v, text in zip(values, texts, strict=True) if v not in (None, "")]
    distinct = {normalise_label(str(value)) for value, _ in filled}
    few = 2 <= len(distinct) <= min(MOST_LABELS, max(2, len(filled) / 3))
    mentions = sum(_mentioned(v, normalise_label(text), _SEPARATORS) for v, text in filled)
    named = plain(name) in NAMES["label"] and plain(name) not in NAMES["target"]
    if named and len(distinct) > 1 and (len(distinct) < 20 or mentions < 0.8 * len(filled)):
        return "label"
    short = filled and fmean(len(str(value)) / max(1, len(text)) for value, text in filled) < 0.8
    if short and mentions > LEAST_MENTIONED * len(filled):
        return "target"
    return "label" if few and all(isinstance(v, str | bool) for v, _ in filled) else None


def _likeliest(found: Survey, roles: dict[str, str]) -> str:
    """Pick the answer column: by its role's own name, then by a usual name, then by KINDS."""

    def rank(name: str) -> tuple[bool, bool, int]:
        role = roles[name]
        return plain(name) != role, plain(name) not in NAMES[role], list(KINDS).index(role)

    best = min(map(rank, roles))
    first, *others = [name for name in roles if rank(name) == best]
    if others:
        raise InputError(
            f"{found.file} has several columns that could be the {roles[first]}: "
            f"{listed([first, *others])}. Choose one with --{roles[first]}."
        )
    return first
