"""Giving each row its answer. Every mention of its targets, or of listed names, is a span."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from encoderlab.data.rows import Dropped, Reason, Row
from encoderlab.data.spelling import Spellings, folded
from encoderlab.downloads import pinned_files
from encoderlab.errors import InputError
from encoderlab.io.decoding import DataFile, read_lines
from encoderlab.pipeline.stages.data_jobs import InputFile, Label
from encoderlab.text.examples import Example
from encoderlab.text.mentions import Mentions, of_targets, without_overlaps
from encoderlab.text.segmented import spaced
from encoderlab.text.spans import TARGET, Span


def label(job: Label) -> None:
    listed = _listed(job)
    kept: list[Row] = []
    dropped: list[Dropped] = []
    spans_by_text: dict[str, list[Span]] = {}
    rows = Row.read_all(job.rows)
    spellings = Spellings(Row.read_all(job.training_rows) if job.training_rows else [], rows)
    for row in rows:
        labelled = _labelled(job, row if job.labels else spellings.respell(row), listed)
        if isinstance(labelled, str):
            dropped.append(row.dropped(labelled))
        elif job.merge and row.text in spans_by_text:
            spans_by_text[row.text].extend(labelled.spans or [])
            dropped.append(row.dropped("merged"))
        else:
            spans_by_text[row.text] = labelled.spans if labelled.spans is not None else []
            kept.append(labelled)
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    Example.write_all(job.output, _examples(kept))


def _labelled(job: Label, row: Row, listed: Mentions | None) -> Row | Reason:
    """The row with its answer, or why it has none."""
    if row.label is not None:
        if not (row.label and job.labels):
            return row if row.label else "no_label"
        pairs = [*((name, name) for name in job.labels.values()), *job.labels.items()]
        names = {folded(given): name for given, name in pairs}
        name = job.labels.get(row.label) or names.get(folded(row.label))
        return row.model_copy(update={"label": name}) if name else "unknown_label"
    if row.aspects is not None or row.spans is not None:
        return row
    spans = listed.find(row.text) if listed else of_targets(row.targets, row.text, job.language)
    if not spans and (row.targets or not job.keep_empty):
        return "target_not_in_text" if row.targets else "no_target"
    return row.model_copy(update={"spans": spans})


def _listed(job: Label) -> Mentions | None:
    if isinstance(names := job.names, InputFile):
        file = DataFile(pinned_files.verified(names), job.language, names.member)
        if not (names := [line for line in read_lines(file) if line.strip()]):
            raise InputError(f"{file} is empty. Write one name a line.")
    if not names:
        return None
    return Mentions(
        dict.fromkeys(map(spaced, names) if job.segmented else names, TARGET), job.language
    )


def _examples(rows: list[Row]) -> Iterable[Example]:
    """An id follows from the text, so it outlives changes to other rows."""
    seen: Counter[str] = Counter()
    for row in rows:
        digest = hashlib.sha256((row.text + (row.text_pair or "")).encode()).hexdigest()[:16]
        seen[digest] += 1
        yield Example(
            id=digest + (f"-{seen[digest]}" if seen[digest] > 1 else ""),
            text=row.text,
            text_pair=row.text_pair,
            segmented=row.segmented,
            segmented_pair=row.segmented_pair,
            spans=row.spans and without_overlaps(row.spans),
            label=row.label,
            aspects=row.aspects,
        )
