"""Judge from its name and its cells which roles of an answer a column could have."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from statistics import fmean
from typing import Any

import regex

from encoderlab.data.cells import parsing
from encoderlab.data.cells.label_lists import label_list
from encoderlab.data.cells.numbers import NUMBER
from encoderlab.data.labelling import normalise_label
from encoderlab.detection import label_kinds
from encoderlab.detection.columns import KINDS
from encoderlab.detection.survey import spread
from encoderlab.io.cells import NOT_ANNOTATED
from encoderlab.io.headers import NAMES
from encoderlab.text.tags import are_span_tags

MOST_LABELS, FEW_LABELS = 100, 20
# The share of a column's filled cells that their texts mention, if it may or must hold targets.
LEAST_MENTIONED, MOSTLY_MENTIONED = 0.3, 0.8
# How sure it is that a column holds the answers. A usual or exact name adds one each.
FEW_VALUES, MENTIONED, SURE = 0, 1, 2
_SEPARATORS = [*parsing.USUAL_SEPARATORS, "\n"]
_LATIN = regex.compile(r"\p{Latin}")
_OFFSET = re.compile(r"""^\[\{[^{}]*["']start\w*["']:""")  # also in a span that reading refuses
_PARTS_OF_SPEECH = {"upos", "pos", "pos tags"}
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")


def possible_roles(
    name: str, values: list[Any], texts: list[str], has_tokens: bool, kind: str | None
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
        is_usual = name in _PARTS_OF_SPEECH
        if named["tags"] or (are_span_tags(tags) and not (is_usual or kind == "tags")):
            yield "tags", SURE + named["tags"]
        elif len(set(tags)) > 1 and 3 * len(set(tags)) < len(tags):
            yield "tags", MENTIONED if is_usual else FEW_VALUES
        return
    try:
        cells = {normalise_label(x) for value, _ in filled for x in label_list(value, [])}
    except ValueError:
        return
    are_scores = label_kinds.may_be_scores(name, cells)
    if kind == "regression" and 2 * sum(bool(NUMBER.fullmatch(x)) for x in cells) > len(cells) > 1:
        yield "label", MENTIONED + named["label"] if are_scores or named["label"] else FEW_VALUES
        return
    labels = cells if are_scores else label_kinds.single_labels(cells)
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
    elif are_scores or (
        1 < len(labels) <= max(2, min(MOST_LABELS, len(filled) / 3), len(filled) / 10)
        and not all(map(_DATE.fullmatch, labels))
        and fmean(map(len, labels)) < 60
    ):
        is_named = named["label"] or label_kinds.are_named_scores(name, labels)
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
