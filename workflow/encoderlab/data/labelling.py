"""Batch labelling: every mention of a row's targets, or of listed names, is a span."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from encoderlab.data import sources
from encoderlab.data.decoding import read_lines
from encoderlab.data.rows import Dropped, Row
from encoderlab.errors import InputError
from encoderlab.plan.data_jobs import InputFile, Label
from encoderlab.text.mentions import Mentions, without_overlaps
from encoderlab.text.spans import TARGET, Example, Span


def label(job: Label) -> None:
    listed = _listed(job)
    texts: list[tuple[str, list[Span]]] = []
    first: dict[str, list[Span]] = {}
    dropped: list[Dropped] = []
    for row in Row.read_all(job.rows):
        spans = row.spans
        if spans is None:
            spans = (listed or _mentions(row.targets, job.language)).find(row.text)
            if not spans and (row.targets or not job.keep_empty):
                dropped.append(row.dropped("target_not_in_text" if row.targets else "no_target"))
                continue
        if job.merge and row.text in first:
            first[row.text].extend(spans)
            dropped.append(row.dropped("merged"))
        else:
            first[row.text] = list(spans)
            texts.append((row.text, first[row.text]))
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    Example.write_all(job.output, _examples(texts))


def _mentions(names: Iterable[str], language: str) -> Mentions:
    return Mentions(dict.fromkeys(names, TARGET), language)


def _listed(job: Label) -> Mentions | None:
    if not isinstance(job.names, InputFile):
        return _mentions(job.names, job.language) if job.names else None
    path = sources.verified(job.names)
    if not (names := [line for line in read_lines(path, job.language) if line.strip()]):
        raise InputError(f"{path} is empty. Write one name a line.")
    return _mentions(names, job.language)


def _examples(texts: list[tuple[str, list[Span]]]) -> Iterable[Example]:
    """An id follows from the text, so it outlives changes to other rows."""
    seen: Counter[str] = Counter()
    for text, spans in texts:
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        seen[digest] += 1
        repeat = f"-{seen[digest]}" if seen[digest] > 1 else ""
        yield Example(id=digest + repeat, text=text, spans=without_overlaps(spans))
