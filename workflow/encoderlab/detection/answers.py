"""Detect the column of a file's answers, and so its kind of task. Ask if there are several."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import regex

from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data import parsing
from encoderlab.data.labelling import normalise_label
from encoderlab.data.split_names import name_splits
from encoderlab.detection import other_kinds
from encoderlab.detection.survey import Survey, spread
from encoderlab.detection.texts import text_columns
from encoderlab.errors import InputError, nearest
from encoderlab.io.cells import NOT_ANNOTATED
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import plain
from encoderlab.text.tags import are_span_tags

KINDS = {
    "spans": "spans",
    "tags": "spans",
    "aspects": "aspects",
    "target": "spans",
    "label": "classification",
}
MOST_LABELS, FEW_LABELS = 100, 20
# The share of a column's filled cells that their texts mention, if it may or must hold targets.
LEAST_MENTIONED, MOSTLY_MENTIONED = 0.3, 0.8
# How sure it is that a column holds the answers. A usual or exact name adds one each.
FEW_VALUES, MENTIONED, SURE = 0, 1, 2
_SEPARATORS = [*parsing.USUAL_SEPARATORS, "\n"]
_LATIN = regex.compile(r"\p{Latin}")
_OFFSET = re.compile(r"""^\[\{[^{}]*["']start\w*["']:""")  # also in a span that reading refuses
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")


class Candidate(NamedTuple):
    column: str
    role: str
    certainty: int

    @property
    def flag(self) -> str:
        return f"--{self.role} {shlex.quote(self.column)}"


class DetectedColumns(NamedTuple):
    columns: dict[str, str]  # by role
    separators: list[str]
    others: list[Candidate]  # that could have been the answer

    @property
    def text(self) -> str:
        return self.columns.get("text") or self.columns["tokens"]

    @property
    def answer(self) -> str:
        return next(role for role in KINDS if role in self.columns)


def detect(
    found: Survey, given: Mapping[str, str], kind: str | None = None
) -> DetectedColumns | None:
    """Return the columns of the text and of the answers, or None if none holds answers."""
    if kind in other_kinds.TITLES:
        raise other_kinds.unsupported(f"--kind is {kind}", kind)
    if kind not in (None, *KINDS.values()):
        raise InputError(f"--kind cannot be '{kind}'. {nearest(kind, set(KINDS.values()))}")
    if wrong := [role for role in KINDS if role in given and kind not in (None, KINDS[role])]:
        raise InputError(f"--{wrong[0]} gives the kind '{KINDS[wrong[0]]}'. Remove --kind.")
    if not (is_given := bool(KINDS.keys() & given.keys())):
        other_kinds.refuse_questions(found)
    columns = text_columns(found, given)
    has_tokens = "tokens" in columns
    text = columns.pop("tokens", None) or columns.pop("text")
    texts, taken = found.strings(text), {text, *columns.values()}
    candidates = [
        Candidate(name, role, certainty)
        for name, values in found.columns.items()
        if name not in taken and (plain(name) in NAMES["label"] or not name_splits(spread(values)))
        for role, certainty in _roles(plain(name), values, texts, has_tokens)
    ]
    if not is_given:
        if not (fitting := [one for one in candidates if kind in (None, KINDS[one.role])]):
            return None
        best = _likeliest(found, fitting)
        columns[best.role] = best.column
        candidates.remove(best)
    if "label" in columns and not kind:
        other_kinds.refuse_as_classes(found, columns["label"], is_given)
    if "label" not in columns and "text_pair" not in given:
        columns.pop("text_pair", None)
    columns = {"tokens" if "tags" in columns else "text": text} | columns
    others = [one for one in candidates if one.role != "tags" or one.certainty >= SURE]
    order = ["text", "tokens", "text_pair", *KINDS, *PLACING_ROLES]
    signs = separators(found.columns[columns["target"]], texts) if "target" in columns else []
    return DetectedColumns({x: columns[x] for x in order if x in columns}, signs, others)


def _likeliest(found: Survey, candidates: list[Candidate]) -> Candidate:
    """Return the surest candidate, unless another is as sure, or is sure and of another kind."""
    best = max(candidates, key=lambda one: (one.certainty, -list(KINDS).index(one.role)))
    rivals = [
        one
        for one in candidates
        if (
            one.certainty == best.certainty
            and (one.role == best.role or KINDS[one.role] != KINDS[best.role])
        )
        or (one.certainty >= SURE and KINDS[one.role] != KINDS[best.role])
    ]
    if not (rivals := list(dict.fromkeys([best, *rivals])))[1:]:
        return best
    other_kinds.refuse_rivals(found, [(one.column, one.role) for one in rivals])
    flags = "".join(f"\n  {one.flag}: {_reading(found, one)}" for one in rivals)
    raise InputError(f"{found.file} can be read as several tasks. Choose one:{flags}")


def _reading(found: Survey, one: Candidate) -> str:
    """Name the kind of task that a column gives, with its commonest values."""
    kind = other_kinds.kind_of_labels(found, one.column) if one.role == "label" else KINDS[one.role]
    counts = Counter(cell[:20] for cell in found.strings(one.column) if cell.strip())
    commonest = ", ".join(repr(cell) for cell, _ in counts.most_common(3))
    is_plain = one.role in ("label", "target") and "{" not in commonest
    return f"{kind}, such as {commonest}" if is_plain else kind


def _roles(
    name: str, values: list[Any], texts: list[str], has_tokens: bool
) -> Iterator[tuple[str, int]]:
    """Yield each role that a column could have, with its certainty."""
    filled = [
        row for row in zip(values, texts, strict=True) if row[0] not in (None, "", NOT_ANNOTATED)
    ]
    if not (sample := spread(filled)):
        return
    named = {role: (name in NAMES[role]) + (name == role) for role in KINDS}
    for role in ("spans", "aspects"):
        if holds(role, [value for value, _ in filled]):
            yield role, SURE + named[role]
            return
    if name == "annotations" and isinstance(sample[0][0], list):
        return  # Label Studio's choices also have columns of their own
    if tags := _token_tags(sample, has_tokens):
        yield "tags", SURE + named["tags"] if named["tags"] or are_span_tags(tags) else FEW_VALUES
        return
    try:
        labels = {normalise_label(";".join(parsing.labels(value))) for value, _ in filled} - {""}
    except ValueError:
        return
    mentioned = fmean(
        _mentioned(value, normalise_label(text), _SEPARATORS) for value, text in sample
    )
    are_short = fmean(len(str(value)) / max(1, len(text)) for value, text in sample) < 0.8
    is_label = len(labels) > 1 and named["label"] and not named["target"]
    if is_label and (len(labels) < FEW_LABELS or mentioned < MOSTLY_MENTIONED):
        yield "label", MENTIONED + named["label"]
    elif are_short and mentioned > LEAST_MENTIONED:
        yield "target", MENTIONED + named["target"]
        if mentioned < MOSTLY_MENTIONED and 1 < len(labels) < FEW_LABELS and not named["target"]:
            yield "label", MENTIONED
    elif other_kinds.may_be_scores(name, labels) or (
        1 < len(labels) <= max(2, min(MOST_LABELS, len(filled) / 3), len(filled) / 10)
        and not all(map(_DATE.fullmatch, labels))
        and fmean(map(len, labels)) < 60
    ):
        is_named = named["label"] or other_kinds.are_named_scores(name, labels)
        yield "label", SURE if is_named else FEW_VALUES


def holds(role: str, values: list[Any]) -> bool:
    """Tell whether most filled cells can be read as spans, aspects or the tags of spans."""
    readers: dict[str, Callable[[Any], Any]] = {
        "spans": lambda value: _OFFSET.search(str(value)) or parsing.span_items(value),
        "aspects": parsing.aspects,
        "tags": lambda value: are_span_tags(parsing.words(value, "tags")),
    }
    good = 0
    for value in (filled := spread([x for x in values if x and x not in ("[]", NOT_ANNOTATED)])):
        with suppress(ValueError):
            good += bool(readers[role](value))
    return good > len(filled) / 2


def _token_tags(sample: list[tuple[Any, str]], has_tokens: bool) -> list[str]:
    """Return a column's tags, if it has one for each token or word of its texts."""
    with suppress(ValueError):
        rows = [(parsing.words(value, "tags"), text) for value, text in sample]
        tags = [tag for own, _ in rows for tag in own]
        if has_tokens and (len(tags) > 1.5 * len(rows) or are_span_tags(tags)):
            return tags
        is_aligned = fmean(len(x) in {len(text.split()), len(text)} - {1} for x, text in rows) > 0.8
        return (
            tags if is_aligned and (are_span_tags(tags) or len(set(tags)) < len(tags) / 10) else []
        )
    return []


def named_labels(found: Survey, detected: DetectedColumns, names: list[str] | None) -> Any:
    """Return the value of `labels`. If a file numbers its classes, the names go by number."""
    if not names or detected.answer != "label" or any(map(str.isdigit, names)):
        return names
    cells = set(map(normalise_label, found.strings(detected.columns["label"]))) - {"", "-1"}
    start = int("0" not in cells and str(len(names)) in cells)
    return dict(enumerate(names, start)) if all(map(str.isdigit, cells)) else names


def separators(targets: list[Any], texts: list[str]) -> list[str]:
    """Return the separators that split a target cell into names that occur in its text."""
    signs: set[str] = set()
    for cell, text in zip(targets, texts, strict=True):
        own = [sign for sign in _SEPARATORS if isinstance(cell, str) and sign in cell]
        if set(own) - signs and not _mentioned(cell, plainly := normalise_label(text), []):
            signs.update(own if _mentioned(cell, plainly, own) else [])
    return [sign for sign in _SEPARATORS if sign in signs]


def _mentioned(cell: Any, text: str, signs: list[str]) -> bool:
    with suppress(ValueError):
        names = map(normalise_label, parsing.targets(cell, signs))
        return any(name != text and not name.isdigit() and _within(text, name) for name in names)
    return False


def _within(text: str, name: str) -> bool:
    """Tell whether a name is in a text, other than as a part of a longer Latin word."""
    parts = text.split(name)
    return any(not _LATIN.search(left[-1:] + right[:1]) for left, right in pairwise(parts))
