"""Turn cleaned rows into examples, each with an id and its gold answer in one spelling."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self, TypeVar

from encoderlab.config.schema import Allowance, Task
from encoderlab.data.cells.missing_labels import missing_marks, spelled
from encoderlab.data.rows import Dropped, PlacedExample, Placement, Reason, Row
from encoderlab.files import UNKEYED, Record
from encoderlab.text.examples import Answer, Input
from encoderlab.text.mentions import without_overlaps

A = TypeVar("A", bound=Answer)


class LabellingSettings(Record):
    language: str
    labels: dict[str, str] | None = None
    keep_empty: bool = False
    merge: bool = False  # rows with one text become one example with all their spans or labels
    segmented: bool = False
    allow: Annotated[list[Allowance], UNKEYED] = []

    @classmethod
    def of(cls, task: Task, **others: Any) -> Self:
        same = {"language", "labels", "keep_empty", "segmented", "allow"}
        return cls(**task.model_dump(include=same) | others)


def label(
    rows: Sequence[Row],
    labeller: Callable[[Row], Row | Reason],
    settings: LabellingSettings,
    training_rows: Sequence[Row] = (),
) -> tuple[list[PlacedExample], list[Dropped]]:
    """Return the examples and the dropped rows. Labels are spelled as in `training_rows`."""
    kept, dropped = [], []
    parts: dict[tuple[str | None, ...], list[Any]] = {}  # each text's spans or labels
    answers = gold_answers(rows, labeller, settings, training_rows)
    for row, labelled in zip(rows, answers, strict=True):
        if isinstance(labelled, str):
            dropped.append(row.dropped(labelled))
            continue
        own = labelled.labels if labelled.spans is None else labelled.spans
        if (key := (row.text, row.text_pair, row.split)) in parts and settings.merge:
            parts[key].extend(own or [])
            dropped.append(row.dropped("merged"))
        else:
            parts[key] = [] if own is None else own
            kept.append(labelled)
    return list(examples_of(kept)), dropped


def gold_answers(
    rows: Sequence[Row],
    labeller: Callable[[Row], Row | Reason],
    settings: LabellingSettings,
    training_rows: Sequence[Row] = (),
) -> Iterator[Row | Reason]:
    """Yield each row with its gold answer, or the reason to drop it."""
    if settings.labels:
        yield from (row.left_out or labeller(row) for row in rows)
        return
    usual, marks = _usual_spellings(training_rows, rows), missing_marks(training_rows or rows)
    for row in rows:
        is_missing = row.label and spelled(row.label) in marks
        yield row.left_out or ("no_label" if is_missing else labeller(in_one_spelling(row, usual)))


def examples_of(rows: Iterable[Row]) -> Iterator[PlacedExample]:
    """Give each row its own id, or else one that follows from its text and so outlives changes."""
    seen: Counter[str] = Counter()
    for row in rows:
        key = (
            row.id or hashlib.sha256((row.text + (row.second_text or "")).encode()).hexdigest()[:16]
        )
        seen[key] += 1
        fields = {
            name: getattr(row, name) for name in [*Input.model_fields, *Placement.model_fields]
        }
        fields |= row.answer | ({"spans": without_overlaps(row.spans)} if row.spans else {})
        fields |= {"labels": sorted(set(row.labels))} if row.labels else {}
        yield PlacedExample(id=f"{key}-{seen[key]}" if seen[key] > 1 else key, **fields)


def respelled(answers: Sequence[A], models: Sequence[Answer]) -> list[A]:
    """Return the answers with their labels spelled as in `models`."""
    usual = _usual_spellings(models, answers)
    return [in_one_spelling(answer, usual) for answer in answers]


def label_namer(mapping: Mapping[str, str] | None) -> Callable[[str], str | None]:
    """Return the function that maps a label through a task's `labels`, in whatever case."""
    if not mapping:
        return lambda label: label
    pairs = [*((name, name) for name in mapping.values()), *mapping.items()]
    by_folded = {normalise_label(given): name for given, name in pairs}
    return lambda label: mapping.get(label) or by_folded.get(normalise_label(label))


def normalise_label(name: str) -> str:
    """Normalise case, width and spaces, and drop the ".0" that pandas may add to an integer."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return name.removesuffix(".0") if name.removesuffix(".0").lstrip("-").isdigit() else name


def _usual_spellings(*groups: Iterable[Answer]) -> dict[str, str]:
    """Map each label to its commonest spelling in the first group of rows that has it."""
    usual: dict[str, str] = {}
    for rows in groups:
        names = Counter(
            name for row in rows for name in row.aspects or row.labels or [row.label or ""] if name
        )
        for name, _ in names.most_common():
            usual.setdefault(normalise_label(name), unicodedata.normalize("NFC", name))
    return usual


def in_one_spelling(row: A, usual: Mapping[str, str] = {}) -> A:
    """Spell a row's labels or aspects as is `usual`, or else normalised, so case does not count."""

    def spell(name: str) -> str:
        return usual.get(key := normalise_label(name), key)

    if row.label:
        return row.model_copy(update={"label": spell(row.label)})
    if row.labels:
        return row.model_copy(update={"labels": sorted(set(map(spell, row.labels)))})
    aspects: dict[str, str | None] = {}
    for name, polarity in (row.aspects or {}).items():
        aspects.setdefault(spell(name), polarity and normalise_label(polarity))
    return row.model_copy(update={"aspects": aspects}) if aspects else row
