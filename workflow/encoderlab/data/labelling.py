"""Turn cleaned rows into examples, each with an id and its gold answer in one spelling."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from encoderlab.data.rows import Dropped, Reason, Row
from encoderlab.files import Record
from encoderlab.text.examples import Answer, Example, Input, Span
from encoderlab.text.mentions import without_overlaps

A = TypeVar("A", bound=Answer)


class LabellingSettings(Record):
    language: str
    labels: dict[str, str] | None = None
    keep_empty: bool = False
    merge: bool = False  # rows with one text become one example with all their spans
    segmented: bool = False


def label(
    rows: Sequence[Row],
    labeller: Callable[[Row], Row | Reason],
    settings: LabellingSettings,
    training_rows: Sequence[Row] = (),
) -> tuple[list[Example], list[Dropped]]:
    """Return the examples and the dropped rows. Labels are spelled as in `training_rows`."""
    kept, dropped = [], []
    spans_by_text: dict[str, list[Span]] = {}
    spellings = _usual_spellings(training_rows, rows)
    for row in rows:
        labelled = labeller(row if settings.labels else _respelled(row, spellings))
        if isinstance(labelled, str):
            dropped.append(row.dropped(labelled))
        elif settings.merge and row.text in spans_by_text:
            spans_by_text[row.text].extend(labelled.spans or [])
            dropped.append(row.dropped("merged"))
        else:
            spans_by_text[row.text] = labelled.spans if labelled.spans is not None else []
            kept.append(labelled)
    return list(examples_of(kept)), dropped


def examples_of(rows: Iterable[Row]) -> Iterator[Example]:
    """Give each row an id that follows from its text, and so outlives changes to other rows."""
    seen: Counter[str] = Counter()
    for row in rows:
        digest = hashlib.sha256((row.text + (row.text_pair or "")).encode()).hexdigest()[:16]
        seen[digest] += 1
        fields = {name: getattr(row, name) for name in Input.model_fields} | row.answer
        if row.spans:
            fields["spans"] = without_overlaps(row.spans)
        yield Example(id=f"{digest}-{seen[digest]}" if seen[digest] > 1 else digest, **fields)


def respelled(answers: Sequence[A], models: Sequence[Answer]) -> list[A]:
    """Return the answers with their labels spelled as in `models`."""
    usual = _usual_spellings(models, answers)
    return [_respelled(answer, usual) for answer in answers]


def normalise_label(name: str) -> str:
    """Normalise case, width and spaces, and drop the ".0" that pandas may add to an integer."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return name.removesuffix(".0") if name.removesuffix(".0").lstrip("-").isdigit() else name


def _usual_spellings(*groups: Iterable[Answer]) -> dict[str, str]:
    """Map each label to its commonest spelling in the first group of rows that has it."""
    usual: dict[str, str] = {}
    for rows in groups:
        names = Counter(name for row in rows for name in row.aspects or [row.label] if name)
        for name, _ in names.most_common():
            usual.setdefault(normalise_label(name), unicodedata.normalize("NFC", name))
    return usual


def _respelled(row: A, usual: dict[str, str]) -> A:
    """Spell a row's label or aspects as usual, so that `Positive` and `positive` are one class."""
    if row.label:
        return row.model_copy(update={"label": usual[normalise_label(row.label)]})
    aspects: dict[str, str | None] = {}
    for name, polarity in (row.aspects or {}).items():
        aspects.setdefault(usual[normalise_label(name)], polarity and normalise_label(polarity))
    return row.model_copy(update={"aspects": aspects}) if aspects else row
