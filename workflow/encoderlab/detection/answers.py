"""Detect the column of a file's answers, and so its kind of task. Ask if there are several."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from statistics import fmean
from typing import Any, NamedTuple

import regex

from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data import parsing
from encoderlab.data.answer_cells import given_answers
from encoderlab.data.labelling import normalise_label
from encoderlab.data.numbers import NUMBER
from encoderlab.data.split_names import name_splits
from encoderlab.detection import label_kinds
from encoderlab.detection.survey import Survey, spread
from encoderlab.detection.texts import question_columns, text_columns
from encoderlab.errors import InputError, nearest
from encoderlab.io.cells import NOT_ANNOTATED
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import listed, plain
from encoderlab.text.tags import are_span_tags

KINDS = {  # that each role of an answer may give, the usual one first
    "spans": ("spans",),
    "tags": ("spans", "tags", "qa"),
    "aspects": ("aspects",),
    "target": ("spans",),
    "label": label_kinds.LABEL_KINDS,
    "answers": ("qa",),
}
MOST_LABELS, FEW_LABELS = 100, 20
# The share of a column's filled cells that their texts mention, if it may or must hold targets.
LEAST_MENTIONED, MOSTLY_MENTIONED = 0.3, 0.8
# How sure it is that a column holds the answers. A usual or exact name adds one each.
FEW_VALUES, MENTIONED, SURE = 0, 1, 2
_SEPARATORS = [*parsing.USUAL_SEPARATORS, "\n"]
_LATIN = regex.compile(r"\p{Latin}")
_OFFSET = re.compile(r"""^\[\{[^{}]*["']start\w*["']:""")  # also in a span that reading refuses
_VERDICTS = {"yes", "no", "true", "false", "0", "1", "a", "b", "c", "d"}  # no parts of a passage
_PARTS_OF_SPEECH = {"upos", "pos", "pos tags"}
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")


class Candidate(NamedTuple):
    column: str
    role: str
    certainty: int

    @property
    def flag(self) -> str:
        return f"--{self.role} {shlex.quote(self.column)}"


class DetectedColumns(NamedTuple):
    kind: str
    columns: dict[str, str]  # by role
    separators: list[str] = []
    others: list[Candidate] = []  # that could have been the answer
    label_columns: list[str] = []  # that each mark one label, in place of a column of labels

    @property
    def text(self) -> str:
        return self.columns.get("text") or self.columns["tokens"]

    @property
    def answer(self) -> str:
        return next((role for role in KINDS if role in self.columns), "label")

    @property
    def answer_columns(self) -> list[str]:
        return self.label_columns or [self.columns[self.answer]]

    @property
    def used(self) -> list[str]:
        return [*self.columns.values(), *self.label_columns]


def detect(
    found: Survey, given: Mapping[str, str], kind: str | None = None, names: Sequence[str] = ()
) -> DetectedColumns | None:
    """Return the columns of the text and of the answers, or None if none holds answers.

    `names` are those of any labels or tags that are numbers.
    """
    if kind not in (None, *(every := set(chain(*KINDS.values())))):
        raise InputError(f"--kind cannot be '{kind}'. {nearest(kind, every)}")
    if wrong := [role for role in KINDS if role in given and kind not in (None, *KINDS[role])]:
        raise InputError(f"--{wrong[0]} gives the kind '{KINDS[wrong[0]][0]}'. Remove --kind.")
    if kind in (None, "qa") and (questions := _questions(found, given, kind is not None)):
        return questions
    if kind == "qa" or given.keys() & {"question", "answers"}:
        raise InputError(
            f"Questions need a passage, a question and its answers, and {found.file} has "
            f"{listed(found.columns)}. Name them with --text, --question and --answers."
        )
    columns = text_columns(found, given)
    has_tokens = "tokens" in columns
    text = columns.pop("tokens", None) or columns.pop("text")
    texts, taken = found.strings(text), {text, *columns.values()}
    candidates = [
        Candidate(name, role, certainty)
        for name, values in found.columns.items()
        if name not in taken and (plain(name) in NAMES["label"] or not name_splits(spread(values)))
        for role, certainty in _roles(plain(name), values, texts, has_tokens, kind)
    ]
    if not KINDS.keys() & given.keys():
        fitting = [one for one in candidates if kind in (None, *KINDS[one.role])]
        if kind in label_kinds.LABEL_KINDS:
            own = [x for x in fitting if kind in label_kinds.readings_of(found, x.column)]
            flags = label_kinds.flag_columns(found, taken)
            if kind == "multilabel" and not own and len(flags) > 1:
                return DetectedColumns(kind, {"text": text} | columns, label_columns=flags)
            fitting = own if own and kind != "classification" else fitting
        if not fitting:
            return None
        best = _likeliest(found, fitting, names)
        columns[best.role] = best.column
        candidates.remove(best)
    if "label" not in columns and "text_pair" not in given:
        columns.pop("text_pair", None)
    columns = {"tokens" if "tags" in columns else "text": text} | columns
    role = next(role for role in KINDS if role in columns)
    kind = kind or (
        label_kinds.kind_of(found, columns[role])
        if role == "label"
        else _kinds(found, columns[role], role, names)[0]
    )
    others = [
        one for one in candidates if one.role != "tags" or one.certainty >= SURE or kind == "tags"
    ]
    order = ["text", "tokens", "text_pair", *KINDS, *PLACING_ROLES]
    signs = separators(found.columns[columns["target"]], texts) if role == "target" else []
    if kind == "multilabel":
        signs = [
            *filter(
                None,
                [label_kinds.label_separator(label_kinds.distinct_cells(found, columns[role]))],
            )
        ]
    return DetectedColumns(kind, {x: columns[x] for x in order if x in columns}, signs, others)


def _questions(found: Survey, given: Mapping[str, str], is_sure: bool) -> DetectedColumns | None:
    """Return the columns of questions, passages and answers, if the passages hold the answers."""
    columns = question_columns(found, given)
    if not columns or given.keys() & KINDS.keys() - {"answers", "tags"}:
        return None
    is_sure = is_sure or bool(given.keys() & {"question", "answers"})
    placing = {role: found.column(given[role]) for role in PLACING_ROLES if role in given}
    name = found.column(given["answers"]) if "answers" in given else found.named("answers")
    if name and "tags" not in given:
        rows = spread(list(zip(found.columns[name], found.strings(columns["text"]), strict=True)))
        with suppress(ValueError):
            answers = [(x.text, passage) for cell, passage in rows for x in given_answers(cell)]
            inside = [
                text is None or (text in passage and text.lower() not in _VERDICTS)
                for text, passage in answers
            ]
            is_sure = is_sure or 2 * sum(inside) > len(inside)
        return DetectedColumns("qa", columns | {"answers": name} | placing) if is_sure else None
    tagged = (
        x for x in found.columns if x not in columns.values() and holds("tags", found.columns[x])
    )
    if not (name := found.column(given["tags"]) if "tags" in given else next(tagged, None)):
        return None
    own = {"tokens": columns["text"], "question": columns["question"], "tags": name}
    return DetectedColumns("qa", own | placing)


def _kinds(found: Survey, column: str, role: str, names: Sequence[str]) -> Sequence[str]:
    """Return the kinds of task that a column may give in this role."""
    if role == "label":
        return label_kinds.readings_of(found, column)
    if role != "tags":
        return KINDS[role]
    by_number = {str(number): name for number, name in enumerate(names)}
    tags = ["O"]
    with suppress(ValueError):  # reading the row reports it
        cells = (parsing.words(cell, "tags") for cell in spread(found.columns[column]) if cell)
        tags = [by_number.get(tag, tag) for own in cells for tag in own]
    # Numbers without names are read as spans, which asks for their names.
    return ["spans" if are_span_tags(tags) or "".join(tags).isdigit() else "tags"]


def _likeliest(found: Survey, candidates: list[Candidate], names: Sequence[str]) -> Candidate:
    """Return the surest candidate, unless another is as sure, or is sure and of another kind."""
    best = max(candidates, key=lambda one: (one.certainty, -list(KINDS).index(one.role)))
    rivals = [
        one
        for one in candidates
        for is_alike in [KINDS[one.role][0] == KINDS[best.role][0]]
        if (one.certainty == best.certainty and (one.role == best.role or not is_alike))
        or (one.certainty >= SURE and not is_alike)
    ]
    if not (rivals := list(dict.fromkeys([best, *rivals])))[1:]:
        return best
    choices = [f"{one.flag}: {_reading(found, one, names)}" for one in rivals]
    flags = label_kinds.flag_columns(found, [])
    if len(flags) > 1 and sum(one.column in flags for one in rivals) > 1:
        choices.insert(0, f"--kind multilabel: a label for each of {listed(flags)}")
    raise InputError(
        "\n  ".join([f"{found.file} can be read as several tasks. Choose one:", *choices])
    )


def _reading(found: Survey, one: Candidate, names: Sequence[str]) -> str:
    """Name the kind of task that a column gives, with its commonest values."""
    kind = " or ".join(_kinds(found, one.column, one.role, names))
    counts = Counter(cell[:20] for cell in found.strings(one.column) if cell.strip())
    commonest = ", ".join(repr(cell) for cell, _ in counts.most_common(3))
    is_plain = one.role in ("label", "target") and "{" not in commonest
    return f"{kind}, such as {commonest}" if is_plain else kind


def _roles(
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
        cells = {normalise_label(x) for value, _ in filled for x in parsing.label_list(value, [])}
    except ValueError:
        return
    labels = (
        label_kinds.single_labels(cells) if not label_kinds.may_be_scores(name, cells) else cells
    )
    if (
        kind == "regression"
        and len(cells) > 1
        and fmean(bool(NUMBER.fullmatch(x)) for x in cells) > 0.5
    ):
        yield (
            "label",
            MENTIONED + named["label"]
            if label_kinds.may_be_scores(name, cells) or named["label"]
            else FEW_VALUES,
        )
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
    elif label_kinds.may_be_scores(name, labels) or (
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


def named_labels(found: Survey, detected: DetectedColumns, names: list[str] | None) -> Any:
    """Return the value of `labels`. If a file numbers its classes, the names go by number."""
    if not names or "label" not in detected.columns or any(map(str.isdigit, names)):
        return names
    values = found.columns[detected.columns["label"]]
    try:
        own = (x for cell in values for x in parsing.label_list(cell, detected.separators))
        cells = set(map(normalise_label, own)) - {"", "-1"}
    except ValueError:
        return names  # reading the row reports it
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
